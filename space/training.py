"""Training one style. On ZeroGPU this runs in a forked worker, which shares only arguments, results and files."""

import math
import queue
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from safetensors.torch import load, save

from ctlgan_hub import CtlganError, Decoder, adapt
from space import ZERO_GPU
from space.artworks import Artwork

STOP, STYLE = "stop", "style.zip"
REPORT_EVERY = 2  # seconds
START_UP = 15  # seconds of a GPU lease that are allowed for before the first step and after the last


class Report(NamedTuple):
    """It holds the style so far as plain data, which is safe to send out of a worker."""

    step: int
    done: float
    seconds_left: float
    config: dict[str, Any]
    weights: bytes

    def decoder(self) -> Decoder:
        decoder = Decoder.from_config(self.config)
        decoder.load_state_dict(load(self.weights))
        return decoder.eval()


def learn(
    artworks: list[Artwork], seconds: float, folder: Path, settings: dict[str, Any]
) -> Iterator[Report | CtlganError]:
    """Train a style into `folder / STYLE`. It ends early, and still saves, once `folder / STOP` exists.

    An error is yielded, since ZeroGPU keeps only the class's name of one that is raised.
    """
    reports: queue.SimpleQueue[Report | None] = queue.SimpleQueue()
    reported = -math.inf

    def on_step(progress: Any) -> bool:
        nonlocal reported
        if time.monotonic() - reported > REPORT_EVERY:
            weights = save({name: x.cpu().contiguous() for name, x in progress.decoder.state_dict().items()})
            left = max(seconds - progress.seconds, 0)
            reports.put(Report(progress.step, progress.done, left, dict(progress.decoder.config), weights))
            reported = time.monotonic()
        return (folder / STOP).exists()

    def train() -> None:
        pictures, eyes = zip(*artworks, strict=True)
        style = adapt(pictures, eyes=eyes, seconds=seconds, progress=False, on_step=on_step, **settings)
        style.save_pretrained(folder / STYLE, half=True)

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(train)
        job.add_done_callback(lambda _: reports.put(None))
        try:
            yield from iter(reports.get, None)
        finally:
            (folder / STOP).touch()
    try:
        job.result()
    except CtlganError as error:
        yield error


if ZERO_GPU:  # which lends its GPU by the second, so only training asks for it
    import spaces

    learn = spaces.GPU(learn, duration=lambda _, seconds, *__: seconds + START_UP)
