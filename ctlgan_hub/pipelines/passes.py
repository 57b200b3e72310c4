"""From coarse to fine without a finish: the photo is painted again at each size."""

from collections.abc import Iterator

from torch import Tensor

from ctlgan_hub.pictures.geometry import resize, scaled, size_of
from ctlgan_hub.pipelines.codes import Code
from ctlgan_hub.pipelines.medium import has_grain, inkiness

_KEPT = (2.5, 1.5)  # a finer pass leaves to the one before what that holds at so many times smaller


def merged(code: Code, layers: Iterator[Tensor]) -> Tensor:
    """At the size of the last pass that is taken. Each adds only the detail that is too fine for the one before."""
    painting = next(layers)
    if len(code.view.passes) > 1:
        # Two patterns of flat ink would add up to greys, so there the finer pass stands alone.
        fine, ink = next(layers), inkiness(painting, code.masks)
        painting = _refined(painting, fine, _KEPT[0]).lerp(fine, ink)
    # A third pass gives a print its grain. It would only fray lines on flat colour, which the enlarger keeps clean.
    if len(code.view.passes) > 2 and has_grain(painting, code.masks):
        painting = _refined(painting, next(layers), _KEPT[1])
    return painting


def _refined(coarse: Tensor, fine: Tensor, kept: float) -> Tensor:
    small = scaled(size_of(coarse), 1 / kept)
    return (fine + resize(resize(coarse, small) - resize(fine, small), size_of(fine))).clamp_(-1, 1)
