"""Painting a clip, or a live camera. A frame takes a photo's road, between `filming` and `steadying`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from PIL import Image
from tqdm.auto import tqdm

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.pictures.clip_files import check_clip_name
from ctlgan_hub.pictures.clip_writing import rewrite
from ctlgan_hub.pictures.clips import Clip
from ctlgan_hub.pictures.geometry import Size
from ctlgan_hub.pictures.write import check_replaceable
from ctlgan_hub.pipelines.filming import Filming
from ctlgan_hub.pipelines.framing import Framing
from ctlgan_hub.pipelines.look import Look
from ctlgan_hub.pipelines.render import render_result
from ctlgan_hub.pipelines.steadying import Painting, Steadier

if TYPE_CHECKING:
    from ctlgan_hub.pipelines.portrait import PortraitPipeline


class VideoPainter:
    """Paints frames of one size in order, as they come from a clip or a camera. It holds only the last of them.

    Example:
        >>> painter = VideoPainter(pipe, (640, 480), Framing("portrait", 512))
        >>> painter(Image.new("RGB", (640, 480)), seconds=0.0).shape
        (512, 512, 3)
    """

    def __init__(
        self,
        pipeline: "PortraitPipeline",
        source: Size,
        framing: Framing = Framing(),  # noqa: B008
        look: Look = Look(),  # noqa: B008
    ) -> None:
        if look.background is not None and look.background_colour[3] < 255:
            raise CtlganError("a clip cannot be transparent: name a colour for its background")
        pipeline.make_ready(look)
        self._pipeline, self._look = pipeline, look
        self.filming = Filming(source, framing, pipeline.decoder.traits, look.background is not None)
        self._steadier = Steadier(self.filming.size)
        self.size, self.read_size = self.filming.size, self.filming.read_size

    def __call__(self, frame: Image.Image, seconds: float) -> np.ndarray:
        """From an RGB picture and its time, to uint8 [height, width, 3]."""
        anew = self.filming.follow(frame.resize(self.read_size), seconds)
        return self._steadier(self.filming.glimpse(self._steadier.judged_size), seconds, self.unsteadied, anew)

    @torch.no_grad()
    def unsteadied(self) -> Painting:
        """The last frame, painted by itself."""
        pipeline, look = self._pipeline, self._look
        codes = pipeline.codes_for(self.filming.views(), look)
        pixels = render_result(codes, pipeline.decoder, look)[0].contiguous().cpu().numpy()
        return Painting(pixels, 1 - codes[0].background[0, 0].cpu().numpy())


def paint_clip(
    painter: Callable[[Size], VideoPainter],
    source: Path,
    target: Path,
    overwrite: bool,
    progress: Callable[..., tqdm],
    on_frame: Callable[[int, int], object] | None,
) -> None:
    check_clip_name(target)
    clip = Clip(source)
    if target.exists() and target.samefile(source):
        raise CtlganError(f"{target} is the clip itself, so it is not overwritten: choose another target")
    check_replaceable(target, overwrite)
    paint, done = painter(clip.size), 0
    with progress(total=clip.frames) as bar:

        def repaint(frame: Image.Image, seconds: float) -> np.ndarray:
            nonlocal done
            pixels, done = paint(frame, seconds), done + 1
            bar.update()
            if on_frame:
                on_frame(done, clip.frames)
            return pixels

        rewrite(clip, target, repaint, paint.size, paint.read_size)
