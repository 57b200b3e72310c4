"""The line for training. One lesson runs at a time, in a thread that ends even if its visitor has left."""

import contextvars
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

from PIL import Image

from ctlgan_hub import CtlganError
from space import lesson, limits

_lessons: dict[str, "Lesson"] = {}
_joining, _training = threading.Lock(), threading.Lock()


class Lesson:
    """`report` is the latest news. `result` gives what `finish` makes of the style's file, or None if never begun."""

    def __init__(self, visitor: str) -> None:
        self.visitor, self.begun = visitor, False
        self.report: lesson.Report | None = None
        self.result: Future[Any] = Future()
        with _joining:
            if visitor in _lessons:
                raise CtlganError("you are already teaching a style: stop it first")
            if len(_lessons) >= limits.LESSONS:
                raise CtlganError("too many people are teaching styles just now: try again in a few minutes")
            self._scratch = tempfile.TemporaryDirectory()
            self.folder = Path(self._scratch.name)
            _lessons[visitor] = self

    def leave(self) -> None:
        """Give up the place in the line. A lesson that has started does so by itself."""
        with _joining:
            del _lessons[self.visitor]
        self._scratch.cleanup()

    def start(
        self,
        exemplars: list[Image.Image],
        sitter: Any,
        seconds: float,
        settings: dict[str, Any],
        finish: Callable[[Path], Any],
    ) -> None:
        def train() -> Any:
            while not (self.folder / lesson.STOP).exists():
                if _training.acquire(timeout=0.2):
                    try:
                        self.begun = True
                        for report in lesson.learn(exemplars, sitter, seconds, self.folder, settings):
                            self.report = report
                        return finish(self.folder / lesson.STYLE)
                    finally:
                        _training.release()
            return None

        def run() -> None:
            try:
                try:
                    outcome = train()
                finally:
                    self.leave()
                self.result.set_result(outcome)
            except Exception as error:
                self.result.set_exception(error)

        # ZeroGPU finds whose quota to use in the request's context.
        threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()

    def ticks(self) -> Iterator[None]:
        """Once a second until the end."""
        while not self.result.done():
            yield
            wait([self.result], 1)


def stop(visitor: str) -> None:
    with _joining:
        if visitor in _lessons:
            (_lessons[visitor].folder / lesson.STOP).touch()
