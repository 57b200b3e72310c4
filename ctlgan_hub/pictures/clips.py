"""Reading a clip a frame at a time, as a player would show it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter
from PIL import Image

from ctlgan_hub.errors import PictureError
from ctlgan_hub.pictures.levels import flattened

MOST_PIXELS = 8192 * 4320  # in a frame
_WHOLE, _SLACK = 0.99, 0.25  # of the length that a file states, and seconds less
# A playlist is a format too, and would have FFmpeg open other files and addresses.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpegts,gif", "protocol_whitelist": "none"}
_TO_SRGB = {"dst_color_trc": ColorTrc.IEC61966_2_1, "dst_color_primaries": ColorPrimaries.BT709}


class Clip:
    """A clip's file. Making one reads its packets and decodes its first frame, so most damage shows at once.

    Attributes:
        size: Of its frames, upright and with square pixels.
        frames: How many it has.
        seconds: Its length, with its sound's.
        rate: Its usual number of frames a second.
        channels: Of its sound, or 0.
        start: When its first frame or sound comes, in seconds.
    """

    def __init__(self, file: str | os.PathLike[str]) -> None:
        self.file = Path(file)
        with self.opened() as container:
            stream = container.streams.video[0]
            if stream.cctx.width * stream.cctx.height > MOST_PIXELS:
                raise ValueError("its frames are over the limit of 8192 x 4320 px")
            self.start = (container.start_time or 0) / av.time_base
            self.frames, self.seconds = _counted(container, self.start)
            self.rate, pixel_aspect = stream.guessed_rate or 30, float(stream.sample_aspect_ratio or 1)
            self.channels = sum(x.cctx.channels for x in _sound(container))
        with self.opened() as container:
            if (frame := next(container.decode(video=0), None)) is None:
                raise ValueError("none of its frames can be decoded")
            width, height = round(frame.width * pixel_aspect), frame.height
            self.size = (height, width) if frame.rotation % 180 else (width, height)
            self._quarters = round(frame.rotation / 90)

    @contextmanager
    def opened(self) -> Iterator[InputContainer]:
        with self._naming_faults(), self.file.open("rb") as file:
            if not file.peek(1):
                raise ValueError("it is empty or damaged")
            with av.open(file, "r", container_options=_OPTIONS) as container:
                if not container.streams.video or container.streams.video[0].cctx is None:
                    raise ValueError("it has no video that FFmpeg can decode")
                yield container

    def read(self, size: tuple[int, int] | None = None) -> Iterator[tuple[av.VideoFrame, Image.Image] | av.AudioFrame]:
        """In the file's order: the first sound track, and each frame beside its upright sRGB picture of that `size`."""
        width, height = (size or self.size)[:: -1 if self._quarters % 2 else 1]
        reformatter = VideoReformatter()
        with self.opened() as container:
            for frame in container.decode(container.streams.video[0], *_sound(container)):
                if isinstance(frame, av.VideoFrame):
                    wide = _TO_SRGB if frame.color_primaries == ColorPrimaries.BT2020 else {}  # a phone's HDR
                    mode = "rgba" if any(x.is_alpha for x in frame.format.components) else "rgb24"
                    pixels = reformatter.reformat(frame, width, height, mode, interpolation="BICUBIC", **wide)  # type: ignore[arg-type]
                    yield frame, flattened(Image.fromarray(np.rot90(pixels.to_ndarray(), self._quarters)), {})
                elif isinstance(frame, av.AudioFrame):
                    yield frame

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except (av.InvalidDataError, av.ArgumentError, av.EOFError) as error:
            raise PictureError(
                f"{self.file} is empty, damaged or not a clip (MP4, MOV, WebM, MKV, AVI, GIF)"
            ) from error
        except (av.FFmpegError, OSError, ValueError) as error:
            raise PictureError(f"cannot read {self.file}: {getattr(error, 'strerror', None) or error}") from error


def _sound(container: InputContainer) -> list[av.AudioStream]:
    """The first track that can be decoded, if there is one."""
    return [x for x in container.streams.audio if x.cctx is not None][:1]


def _counted(container: InputContainer, start: float) -> tuple[int, float]:
    """The frames and the seconds that a file really holds, which must be about as long as it says."""
    frames, end = 0, start
    for packet in container.demux():
        if packet.is_corrupt and container.format.name != "mpegts":  # where a recording may begin within a packet
            raise ValueError("it is damaged or cut short")
        if packet.size and not packet.is_discard:
            frames += packet.stream_index == container.streams.video[0].index
            end = max(end, float(((packet.pts or packet.dts or 0) + (packet.duration or 0)) * packet.time_base))
    if not frames or end - min(start, 0) < _WHOLE * (container.duration or 0) / av.time_base - _SLACK:
        raise ValueError("it is damaged or cut short")
    return frames, end - start
