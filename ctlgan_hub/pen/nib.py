"""From the marks that a reference has at 256 px to the pen that makes such marks at full size."""

from typing import NamedTuple

from ctlgan_hub.pen.marks import Marks

# Each pair is the measure at which something begins, and at which it is whole.
_ENGRAVED = (0.22, 0.34)  # of grain
_STIPPLED = 0.45
_PENCIL = (0.04, 0.16)  # of softness
_PALE = (0.92, 0.68)  # of darkness
_SOLID = (0.0, 0.55)
_GREY = (0.06, 0.3)


class Nib(NamedTuple):
    """Lengths are in pixels, where the face's aligned frame has 1024.

    Attributes:
        width: Of a line at full pressure.
        spacing: About half the distance between strands of hair.
        darkness: Of the ink. This and the shares that follow are from 0 to 1.
        pencil: How far marks melt into greys.
        solid: How far dark hair and clothes close up into black.
        contrast: How strongly they follow the photo's light and shade, which leaves them fewer greys.
        greys: As in `Marks`.
        shading: How much of the skin is shaded.
        engraved: How far rulings are an engraver's, even and bent over the face, and not freehand.
        stippled: Shading is in dots, and not in rulings.
    """

    width: float
    spacing: float
    darkness: float
    pencil: float
    solid: float
    contrast: float
    greys: float
    shading: float
    engraved: float
    stippled: bool


def _share(value: float, start: float, whole: float) -> float:
    return min(max((value - start) / (whole - start), 0.0), 1.0)


def nib_for(marks: Marks) -> Nib:
    """An engraving's fine black lines measure as pale and soft, so its grain is what tells it from pencil."""
    engraved, solid, grey = _share(marks.grain, *_ENGRAVED), _share(marks.solid, *_SOLID), _share(marks.greys, *_GREY)
    soft = _share(marks.soft, *_PENCIL) * (1 - engraved) ** 0.5
    pencil = max(soft, 0.4 * _share(marks.darkness, *_PALE) * (1 - engraved))
    hatched = max(_share(marks.shading, 0, 0.15) ** 0.5 * (1 - solid), engraved)
    shading = (0.75 + 0.25 * hatched) * grey ** (1 - 0.5 * hatched)
    return Nib(
        width=min(2.0 * marks.width**1.35 * marks.darkness**0.5 * (1 - 0.1 * engraved), 14.0),
        spacing=min(marks.width**1.5, 5.0) * (1 - 0.15 * soft),
        darkness=1 - pencil * (1 - max(marks.darkness, 0.5)) * 0.5,
        pencil=pencil,
        solid=solid,
        contrast=1 - grey,
        greys=marks.greys,
        shading=shading * (1 - 0.15 * soft) * (1 - solid * (1 - engraved)),
        engraved=engraved,
        stippled=marks.grain > _STIPPLED,
    )
