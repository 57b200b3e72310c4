"""The line for training. One lesson trains at a time, in a thread that goes on when its visitor's page is gone."""

import contextvars
import tempfile
import threading
from pathlib import Path
from typing import Any
from uuid import uuid4

from ctlgan_hub import MOST_EXEMPLARS, CtlganError, load_style
from ctlgan_hub.faces.shapes import describe_shape
from space import disk, limits, training
from space.artworks import read_artwork
from space.memory import Memory
from space.state import Teaching
from space.styles import Styles
from space.words import sentence


class Lesson:
    """`status` and `done` tell how it is going. Once it has `ended`, it has its style's `name` or has `failed`."""

    def __init__(self) -> None:
        self.key, self.status, self.done = uuid4().hex, "Reading your artworks…", 0.0
        self.report: training.Report | None = None
        self.name, self.failed, self.ended = "", False, threading.Event()
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)

    @property
    def stopping(self) -> bool:
        return (self.folder / training.STOP).exists()

    @property
    def running(self) -> bool:
        return not self.ended.is_set()


class Lessons:
    def __init__(self, styles: Styles, settings: dict[str, Any]) -> None:
        """`settings` go to `adapt`."""
        self._styles, self._settings = styles, settings
        self._running: dict[str, Lesson] = {}
        self._latest: Memory[Lesson] = Memory(limits.RECORDS, 1, limits.KEEP_STYLES)
        self._joining, self._training = threading.Lock(), threading.Lock()

    def latest(self, visitor: str) -> Lesson | None:
        return self._latest.get(visitor, "lesson")

    def start(self, visitor: str, wish: Teaching) -> Lesson:
        if not wish.artworks:
            raise CtlganError("add an artwork first")
        if len(wish.artworks) > MOST_EXEMPLARS:
            raise CtlganError(f"a style takes 1 to {MOST_EXEMPLARS} artworks, and these are {len(wish.artworks)}")
        for file in wish.artworks:
            disk.needed(file)
        with self._joining:
            if visitor in self._running:
                raise CtlganError("you are already teaching a style: stop it first")
            if len(self._running) >= limits.LESSONS:
                raise CtlganError("too many people are teaching styles just now: try again in a few minutes")
            self._running[visitor] = lesson = Lesson()
            self._latest.put(visitor, "lesson", lesson)
        context = contextvars.copy_context()  # ZeroGPU finds whose quota to use in the request's
        threading.Thread(target=context.run, args=(self._run, visitor, wish, lesson), daemon=True).start()
        return lesson

    def stop(self, visitor: str) -> None:
        with self._joining:
            if lesson := self._running.get(visitor):
                (lesson.folder / training.STOP).touch()

    def _run(self, visitor: str, wish: Teaching, lesson: Lesson) -> None:
        try:
            self._train(wish, lesson)
            style = load_style(lesson.folder / training.STYLE)
            lesson.name, lesson.done = self._styles.add(visitor, wish.name, style), 1
            lesson.status = f"Learned in {style.facts['recipe']['steps']} steps, and kept as {lesson.name}."
            if shape := style.facts.get("shape"):
                lesson.status += f" {describe_shape(shape)}"
        except Exception as error:
            lesson.status, lesson.failed, lesson.done = sentence(error), True, 0
        with self._joining:
            del self._running[visitor]
        lesson.report = None
        lesson.scratch.cleanup()
        lesson.ended.set()

    def _train(self, wish: Teaching, lesson: Lesson) -> None:
        artworks = [read_artwork(file, wish.eyes_of(file)) for file in wish.artworks]
        while not lesson.stopping:
            if self._training.acquire(timeout=0.2):
                break
            lesson.status = "Waiting for another visitor's lesson to end…"
        else:
            raise CtlganError("the lesson was stopped before it began")
        try:
            lesson.status = "Studying your artworks…"
            for report in training.learn(artworks, wish.seconds, lesson.folder, self._settings):
                if isinstance(report, CtlganError):
                    raise report
                lesson.report, lesson.done = report, report.done
                lesson.status = f"Step {report.step}, about {report.seconds_left:.0f} s left."
        finally:
            self._training.release()
