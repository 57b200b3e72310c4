"""Making a painting any size, a strip at a time, so that a print needs little more memory than its own pixels."""

import torch
from torch import Tensor

from ctlgan_hub.devices import fast_precision
from ctlgan_hub.models.built_in import enlarger_for
from ctlgan_hub.pictures.geometry import Size, resize, size_of

TILE = 2**17  # pixels that the enlarger reads at once, whose features then stay in the CPU's cache
_STRIP_TILES = 8  # a 1024 px portrait is one strip
PLAIN_ENLARGEMENT = 1.2  # up to this, interpolation is as sharp as the enlarger


def enlarged(grey: Tensor, size: Size) -> Tensor:
    """Brightness at any size, doubled as often as it takes, a strip at a time."""
    while size[0] > PLAIN_ENLARGEMENT * grey.shape[3]:
        if 2 / PLAIN_ENLARGEMENT < size[0] / grey.shape[3] < 2 * PLAIN_ENLARGEMENT:  # so that it ends at `size`
            grey = resize(grey, (-(-size[0] // 2), -(-size[1] // 2)), "bicubic")
        grey = _doubled(grey)
    return resize(grey, size, "bicubic")


def _doubled(grey: Tensor) -> Tensor:
    with fast_precision(grey.device):
        enlarger, rows, strips = enlarger_for(grey), max(TILE // grey.shape[3], 32), []
        for top in range(0, grey.shape[2], rows):
            above = min(top, enlarger.reach)
            strip = enlarger(grey[:, :, top - above : top + rows + enlarger.reach])
            strips.append(strip[:, :, 2 * above : 2 * (above + rows)])
    return torch.cat(strips, 2).clamp_(-1, 1)


def strips_of(size: Size) -> list[slice]:
    step = max(_STRIP_TILES * TILE // size[0], 1)
    return [slice(top, min(top + step, size[1])) for top in range(0, size[1], step)]


def strip_of(picture: Tensor, size: Size, rows: slice) -> Tensor:
    """Some rows of the picture at another size, which is never held whole. That size is no smaller."""
    if rows == slice(0, size[1]) or size == size_of(picture):
        return resize(picture, size)[:, :, rows]
    height = picture.shape[2]
    centres = torch.arange(rows.start, rows.stop, device=picture.device) + 0.5
    places = (centres * height / size[1] - 0.5).clamp(0, height - 1)
    above, below = picture[:, :, places.long()], picture[:, :, (places.long() + 1).clamp(max=height - 1)]
    return resize(above.lerp(below, places.frac()[:, None]), (size[0], len(places)))
