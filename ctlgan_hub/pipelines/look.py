"""The controls that change a portrait without reading and framing the photo again."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.faces.shapes import changes_of
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.pictures.paper import TRANSPARENT, Colour, background_colour
from ctlgan_hub.pictures.tensors import luminance
from ctlgan_hub.pipelines.reshaping import Reshaping

_MOST = {"strength": 1, "shape": 2, "blend": 1, "seed": 2**63 - 1, "w_scale": 2, "keep_tone": 1, "exaggerate": 2}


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
        keep_tone: From 0, the style's colouring of skin, hair, eyes and clothes, to 1, the sitter's. By default the
            style's own `default_tone`.
        background: `transparent`, or a colour as Pillow reads it, in place of the painted one.
        exaggerate: From 0 to 2, enlarges what sets a face apart from the average one. By default the style's own.
    """

    strength: float = 1.0
    shape: float = 1.0
    keep_colours: bool = False
    blend_with: Decoder | None = None
    blend: float = 0.5
    seed: int = 0
    w_scale: float = 1.0
    keep_tone: float | None = None
    background: str | None = None
    exaggerate: float | None = None

    def __post_init__(self) -> None:
        for name, most in _MOST.items():
            if (value := getattr(self, name)) is not None and not 0 <= value <= most:
                raise CtlganError(f"{name} must be from 0 to {most}, not {value}")
        self.background_colour  # noqa: B018 (it raises)

    @property
    def background_colour(self) -> Colour:
        return background_colour(TRANSPARENT if self.background is None else self.background)

    def shares(self, first: Decoder) -> list[tuple[Decoder, float]]:
        """The styles to paint with, and the share of each."""
        if self.blend_with is None:
            return [(first, 1.0)]
        return [pair for pair in ((first, 1 - self.blend), (self.blend_with, self.blend)) if pair[1] > 0]

    def tone(self, style: Decoder) -> float:
        return default_tone(style) if self.keep_tone is None else self.keep_tone

    def reshaping(self, first: Decoder) -> Reshaping | None:
        """What the styles' shapes and `exaggerate` do to a face before it is painted, if anything."""
        shares = self.shares(first)
        columns = zip(
            *([self.shape * share * x for x in changes_of(style.facts)] for style, share in shares), strict=True
        )
        own = sum(share * _named(style, "exaggerate", 0) for style, share in shares)
        wanted = Reshaping([*map(sum, columns)], own if self.exaggerate is None else self.exaggerate)
        return wanted if self.strength and first.traits.faces and (any(wanted.changes) or wanted.exaggerate) else None

    def warp(self, first: Decoder) -> Tensor | None:
        """The face shape of styles of format 1, which is applied to the finished painting, if they have one."""
        warps = [self.shape * share * x.adapter.warp for x, share in self.shares(first) if x.adapter is not None]
        # An exported graph cannot ask what a tensor holds, so there `shape` alone says whether to warp.
        moves = self.shape and any(torch.compiler.is_exporting() or warp.any() for warp in warps)
        return sum(warps[1:], warps[0]) if moves else None

    def mix(self, photos: Tensor, painted: Tensor, strength: float | Tensor) -> Tensor:
        if self.keep_colours:
            brightness, colour = luminance(painted), photos - luminance(photos)
            # Near white and black there is no room for colour, and clipping it would shift the hue.
            room = (1 - brightness * colour.sign()) / colour.abs().clamp(min=1e-4)
            painted = brightness + colour * room.amin(1, keepdim=True).clamp(0, 1)
        return photos.lerp(painted, strength)


def default_tone(style: Decoder) -> float:
    """What the style names, or else 1. It is 0 for a base, and for a style with no structure code."""
    return _named(style, "keep_tone", float(style.adapter is not None))


def _named(style: Decoder, control: str, otherwise: float) -> float:
    """A style's own value for a control, brought into its range."""
    named = style.facts.get(control)
    return float(min(max(0, named), _MOST[control])) if isinstance(named, int | float) else otherwise
