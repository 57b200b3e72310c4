"""Writing a clip again with other pictures, as H.264 and AAC in an MP4, which every browser plays."""

from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc
from PIL import Image

from ctlgan_hub.files import staged_file
from ctlgan_hub.pictures.clips import Clip
from ctlgan_hub.pictures.write import MARK, seal

_TICK = Fraction(1, 90_000)  # of a second
# B-frames would put the packets' durations out of step with a variable rate.
_H264 = {"preset": "veryfast", "crf": "19", "bf": "0"}
_AAC = {"aac_coder": "fast"}  # the default one can loop for ever on a pure tone, if it has bits to spare
_SAMPLE_RATE, _BIT_RATE = 48_000, 80_000  # a second; the bits are for each channel

Repaint = Callable[[Image.Image, float], np.ndarray]


def rewrite(clip: Clip, file: Path, repaint: Repaint, size: tuple[int, int], read_size: tuple[int, int]) -> None:
    """Every frame keeps its time. No metadata is copied, since a phone's tells where the clip was taken.

    `repaint` takes a frame at `read_size` and its time in seconds, and gives RGB pixels of an even `size`.
    """
    with staged_file(file) as scratch:
        with av.open(scratch.absolute(), "w", "mp4", {"movflags": "+faststart"}) as output:
            output.metadata["comment"] = MARK
            video = output.add_stream("libx264", clip.rate, _H264, width=size[0], height=size[1], time_base=_TICK)
            video.cctx.colorspace, video.cctx.color_range = Colorspace.ITU709, ColorRange.MPEG
            video.cctx.color_primaries, video.cctx.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
            if count := clip.channels:
                layout = "mono" if count == 1 else "stereo"
                sound = output.add_stream("aac", _SAMPLE_RATE, _AAC, layout=layout, bit_rate=min(count, 2) * _BIT_RATE)
            durations: dict[int | None, int] = {}

            def add(frame: av.VideoFrame | None) -> None:
                for packet in video.encode(frame):
                    packet.duration = durations.pop(packet.pts)
                    output.mux(packet)

            tick, following = -1, 0
            for item in clip.read(read_size):
                if isinstance(item, av.AudioFrame):
                    if item.time is not None:
                        item.pts = round((item.time - clip.start) / item.time_base)
                    output.mux(sound.encode(item))
                    continue
                frame, picture = item
                tick = max(following if frame.time is None else round((frame.time - clip.start) / _TICK), tick + 1)
                durations[tick] = round(float(frame.duration * frame.time_base or 1 / clip.rate) / _TICK)
                following = tick + durations[tick]
                painted = av.VideoFrame.from_ndarray(repaint(picture, float(tick * _TICK)))
                painted = painted.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range=ColorRange.MPEG)
                painted.pts, painted.time_base = tick, _TICK
                add(painted)
            add(None)
            if clip.channels:
                output.mux(sound.encode(None))
        seal(scratch)
