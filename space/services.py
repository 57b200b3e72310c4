"""What one run of the app works with. The page and the endpoints share it."""

from collections.abc import Sequence
from typing import Any

from ctlgan_hub import Inversion, Look
from ctlgan_hub.devices import choose_device
from ctlgan_hub.models.features.vgg import Vgg
from ctlgan_hub.pretrained import VGG16
from space import ZERO_GPU
from space.clips import Clips
from space.lessons import Lessons
from space.mirrors import Mirrors
from space.painter import Drawer
from space.state import Controls
from space.styles import Styles


class Services:
    def __init__(
        self,
        base: str = "",
        styles: Sequence[str] = (),
        inversion: Inversion | None = None,
        device: str | None = None,
        **training: Any,
    ) -> None:
        """`base` replaces the built-in base and its styles, `styles` are shared, and `training` goes to `adapt`."""
        paint_on = "cpu" if ZERO_GPU else str(choose_device(device))
        self.styles = Styles(base, styles, paint_on, inversion or Inversion())
        self.drawer = Drawer(self.styles.base, paint_on)
        self.lessons = Lessons(self.styles, training | {"base": base, "device": device or ""})
        self.clips, self.mirrors = Clips(), Mirrors()
        if ZERO_GPU:
            Vgg(training.get("vgg", VGG16))  # or the first lesson would download it on its visitor's GPU time

    def look(self, visitor: str, controls: Controls) -> Look:
        second = self.styles.find(visitor, controls.blend_with).decoder if controls.blend_with else None
        return Look(blend_with=second, **controls.model_dump(include=vars(Look()).keys() - {"blend_with"}))
