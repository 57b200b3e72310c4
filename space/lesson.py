"""One visitor's training. It speaks through a folder, which a forked GPU worker can also reach."""

import math
import queue
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from ctlgan_hub import PortraitPipeline, adapt
from space.hardware import on_gpu

STOP, STYLE = "stop", "style.zip"
PREVIEW_EVERY = 1.5  # seconds


class Report(NamedTuple):
    step: int
    done: float
    seconds_left: float
    portrait: Image.Image


@on_gpu
def learn(
    exemplars: list[Image.Image], sitter: Any, seconds: float, folder: Path, settings: dict[str, Any]
) -> Iterator[Report]:
    """Train a new decoder into `folder / STYLE`. It ends early, and still saves, once `folder / STOP` exists.

    `sitter` is the encoded photo that the reports show.
    """
    reports: queue.SimpleQueue[Report | None] = queue.SimpleQueue()
    shown = -math.inf

    def on_step(progress: Any) -> bool:
        nonlocal shown
        if time.monotonic() - shown > PREVIEW_EVERY:
            [[portrait]] = PortraitPipeline.from_style(progress.decoder, progress.decoder.device).render([sitter])
            reports.put(Report(progress.step, progress.done, max(seconds - progress.seconds, 0), portrait))
            shown = time.monotonic()
        return (folder / STOP).exists()

    def train() -> None:
        style = adapt(exemplars, seconds=seconds, progress=False, on_step=on_step, **settings)
        style.save_pretrained(folder / STYLE, half=True)

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(train)
        job.add_done_callback(lambda _: reports.put(None))
        try:
            yield from iter(reports.get, None)
        finally:
            (folder / STOP).touch()
        job.result()
