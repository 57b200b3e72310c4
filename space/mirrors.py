"""The live mirror. Frames come and go as text in a request's body, since Gradio would write an upload to the disk."""

import base64
import io
import threading
import time
from collections.abc import Hashable

from PIL import Image

from ctlgan_hub import CtlganError, Look, VideoPainter
from ctlgan_hub.pipelines.framing import Framing
from space import limits
from space.memory import Memory
from space.painter import Style

JPEG = "data:image/jpeg;base64,"


class _Mirror:
    """One visitor's. Its painter remembers the last frame, to steady the next."""

    def __init__(self) -> None:
        self.busy = threading.Lock()
        self._painter: VideoPainter | None = None
        self._made_for: Hashable = None

    def paint(self, frame: Image.Image, style: Style) -> Image.Image:
        if self._painter is None or self._made_for != (style.key, frame.size):
            framing = Framing("portrait", limits.MIRROR_SIZE) if style.decoder.traits.paints_scenes else Framing()
            self._painter, self._made_for = style.video_painter(frame.size, framing, Look()), (style.key, frame.size)
        return Image.fromarray(self._painter(frame, time.monotonic()))


class Mirrors:
    def __init__(self) -> None:
        self._open: Memory[_Mirror] = Memory(limits.MIRRORS, 1, limits.KEEP_MIRROR)
        self._joining = threading.Lock()

    def reflect(self, visitor: str, style: Style, frame: str) -> str | None:
        """From one JPEG data URL to another. A frame that comes while the last is being painted is dropped."""
        picture = _read(frame)
        with self._joining:
            mirror = self._open.get(visitor, "mirror")
            if mirror is None and self._open.weight >= limits.MIRRORS:
                raise CtlganError("too many people are at the mirror just now: try again in a moment")
            self._open.put(visitor, "mirror", mirror := mirror or _Mirror())
        if not mirror.busy.acquire(blocking=False):
            return None
        try:
            mirror.paint(picture, style).save(painted := io.BytesIO(), "JPEG", quality=88)
        finally:
            mirror.busy.release()
        return JPEG + base64.b64encode(painted.getvalue()).decode()

    def close(self, visitor: str) -> None:
        if mirror := self._open.get(visitor, "mirror"):
            with mirror.busy:
                self._open.forget(visitor, "mirror")


def _read(frame: str) -> Image.Image:
    too_large = f"a camera frame is at most {limits.MIRROR_SIDE} px a side and {limits.MIRROR_BYTES // 1000} KB"
    if len(frame) > limits.MIRROR_BYTES:
        raise CtlganError(too_large)
    try:
        picture = Image.open(io.BytesIO(base64.b64decode(frame.removeprefix(JPEG))), formats=["JPEG"])
        if max(picture.size) <= limits.MIRROR_SIDE:
            return picture.convert("RGB")
    except Image.DecompressionBombError:
        pass
    except (OSError, ValueError):
        raise CtlganError("the camera's frame could not be read") from None
    raise CtlganError(too_large)
