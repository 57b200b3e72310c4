"""The controls that change a portrait without encoding the photo again."""

from dataclasses import dataclass

from torch import Tensor

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.filters import reshape
from ctlgan_hub.pictures.tensors import luminance

_WARMTH = (0.19, -0.04, -0.18)


def as_expected(photos: Tensor, decoder: Decoder) -> Tensor:
    """Black-and-white photos, toned warm for a style to read. It expects skin to be warm, and paints grey skin blue."""
    if decoder.adapter is None:
        return photos
    small = photos[:, :, ::8, ::8]
    colour = (small - luminance(small)).abs().mean((1, 2, 3), keepdim=True)
    warmth = (2 - colour / 0.01).clamp(0, 1) * photos.new_tensor(_WARMTH)[:, None, None]
    return photos.addcmul(1 - photos.square(), warmth)


@dataclass(frozen=True)
class Look:
    """
    Attributes:
        strength: From 0, the photo, to 1, the style.
        shape: From 0 to 2, how far the style reshapes the face.
        keep_colours: Take brightness from the style, and colour from the photo.
        blend_with: A second style.
        blend: Its share, from 0 to 1.
        seed: Changes the grain and the brush strokes.
        w_scale: From 0 to 2, multiplies w+. Under 1, it trades likeness for a more typical portrait.
    """

    strength: float = 1.0
    shape: float = 1.0
    keep_colours: bool = False
    blend_with: Decoder | None = None
    blend: float = 0.5
    seed: int = 0
    w_scale: float = 1.0

    def __post_init__(self) -> None:
        for name, most in (("strength", 1), ("shape", 2), ("blend", 1), ("seed", 2**63 - 1), ("w_scale", 2)):
            if not 0 <= getattr(self, name) <= most:
                raise CtlganError(f"{name} must be from 0 to {most}, not {getattr(self, name)}")

    def shares(self, first: Decoder) -> list[tuple[Decoder, float]]:
        """The styles to paint with, and the share of each."""
        if self.blend_with is None:
            return [(first, 1.0)]
        return [pair for pair in ((first, 1 - self.blend), (self.blend_with, self.blend)) if pair[1] > 0]

    def reshape(self, faces: Tensor, first: Decoder) -> Tensor:
        """Give finished portraits the face shape of their styles."""
        amount = self.shape * self.strength
        warps = [amount * share * x.adapter.warp for x, share in self.shares(first) if x.adapter is not None]
        return reshape(faces, sum(warps[1:], warps[0])) if any(warp.any() for warp in warps) else faces

    def finish(self, photos: Tensor, painted: Tensor) -> Tensor:
        if self.keep_colours:
            brightness, colour = luminance(painted), photos - luminance(photos)
            # Near white and black there is no room for colour, and clipping it would shift the hue.
            room = (1 - brightness * colour.sign()) / colour.abs().clamp(min=1e-4)
            painted = brightness + colour * room.amin(1, keepdim=True).clamp(0, 1)
        return painted if self.strength == 1 else photos.lerp(painted, self.strength)
