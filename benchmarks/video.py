"""How fast a clip is painted and in how much memory, and how much it shimmers beside frames painted one by one."""

import argparse
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ctlgan_hub import Framing, PortraitPipeline, VideoPainter
from ctlgan_hub.pictures.clips import Clip
from ctlgan_hub.pipelines.steadying import moved

STILL = 0.1  # pixels a frame
TRACEABLE = 10  # of 255: the flow explains a pixel of the clip if it is off by less
CUT = 8  # and it explains nothing across a cut, where it is off by so much on average


def frames_of(clip: Clip, size: tuple[int, int]) -> Iterator[tuple[Image.Image, float]]:
    return ((item[1], item[0].time or 0.0) for item in clip.read(size) if isinstance(item, tuple))


def shimmer(pipe: PortraitPipeline, clip: Clip, framing: Framing, count: int) -> dict[str, np.ndarray]:
    """The mean error of a painted frame against the one before, where the clip is still and where it moves.

    The flow is DIS's at full size and at its best. Both ways of painting share their framing. A style's own background
    does not move with the clip, so it counts only where that is still.
    """
    painter, totals, last = VideoPainter(pipe, clip.size, framing), np.zeros((3, 2)), None
    flows = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flows.setFinestScale(0)
    for frame, seconds in islice(frames_of(clip, painter.read_size), count):
        steadied, (alone, shown) = painter(frame, seconds), painter.unsteadied()
        grey = cv2.cvtColor(painter.filming.glimpse(painter.size), cv2.COLOR_RGB2GRAY)
        now = [x.astype(np.float32) for x in (grey, steadied, alone)]
        if last is not None:
            flow = flows.calc(grey, last[0].astype(np.uint8), None)  # type: ignore[call-overload]
            warped = [moved(x, flow, cv2.INTER_CUBIC) for x in last]
            traceable, still = abs(now[0] - warped[0]) < TRACEABLE, np.linalg.norm(flow, axis=2) < STILL
            traceable &= abs(now[0] - warped[0]).mean() < CUT
            moving = ~still & (cv2.resize(shown, painter.size) > 0.5)
            for column, (mask, before) in enumerate([(traceable & still, last), (traceable & moving, warped)]):
                errors = [abs(x - y).mean(2)[mask].sum() for x, y in zip(now[1:], before[1:], strict=True)]
                totals[:, column] += [mask.sum(), *errors]
        last = now
    return {"steadied": totals[1] / totals[0], "one by one": totals[2] / totals[0]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--style", default="sketch")
    parser.add_argument("--frame", choices=("photo", "portrait"), default="photo")
    parser.add_argument("--size", type=int)
    parser.add_argument("--shimmer", type=int, metavar="FRAMES", help="measure that, over so many frames, and no time")
    flags = parser.parse_args()
    pipeline, source = PortraitPipeline.from_style(flags.style), Clip(flags.clip)
    if flags.shimmer:
        for name, errors in shimmer(pipeline, source, Framing(flags.frame, flags.size), flags.shimmer).items():
            print(f"{name:<12}still {errors[0]:.2f}  moving {errors[1]:.2f}")
    else:
        with tempfile.TemporaryDirectory() as scratch:
            start = time.perf_counter()
            pipeline.paint_video(flags.clip, Path(scratch, "painted.mp4"), frame=flags.frame, size=flags.size)
            rate = source.frames / (time.perf_counter() - start)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print(f"{source.frames} frames at {rate:.1f} a second, in {peak / 1e9:.2f} GB")
