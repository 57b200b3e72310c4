"""From a view to a grey drawing of it: the generator drafts it small, and the pen goes over that at full size."""

from typing import NamedTuple

import torch
from torch import Tensor

from ctlgan_hub.devices import fast_precision
from ctlgan_hub.faces.exposure import face_highlights, lifted_if_dim
from ctlgan_hub.faces.masks import blanked, sure_background
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.drawing.generator import DrawingGenerator
from ctlgan_hub.pen.nib import nib_for
from ctlgan_hub.pen.sheet import ink_in
from ctlgan_hub.pen.study import Masks, Study, photo_in_grey, study_of
from ctlgan_hub.pictures.geometry import Size, resize, scaled, size_of
from ctlgan_hub.pictures.tensors import from_bytes
from ctlgan_hub.pipelines.groups import Group, group_masks, view_regions
from ctlgan_hub.pipelines.views import View

_CELL = 32  # pixels: the generator reads multiples of it
_DRAFT_SCALE = 0.65  # of the size that the generator knows: the pen takes nothing finer from a draft
_SHEET = 1024  # the long side that the pen draws at, whatever the result's size
_FEATURES = (Region.EYES, Region.MOUTH, Region.NOSE, Region.BROWS)
_PARTS = (Group.LIPS, Group.NECK, Group.HAIR, Group.CLOTHES, Group.BACKGROUND)
_FACE = (Group.SKIN, Group.BEARD, Group.EYES_AND_TEETH)


class Sitting(NamedTuple):
    """All of a view's drawing that does not depend on the style.

    Attributes:
        size: That it is drawn at: the view's, or a smaller one of its aspect.
        reading: The generator's, of the photo.
        study: The pen's, if the generator has one.
    """

    size: Size
    reading: Tensor
    study: Study | None


@torch.no_grad()
def sitting_for(view: View, generator: DrawingGenerator) -> Sitting:
    assert view.face is not None
    level = face_highlights(from_bytes(view.face))
    small = lifted_if_dim(resize(from_bytes(view.pixels), view.passes[0]), level).to(generator.device)
    if generator.pen is None:
        return Sitting(min(view.passes[0], view.size), _read(small, generator), None)
    masks, size = _masks(small, view), scaled(view.size, _SHEET / max(view.size))
    sitter = blanked(small, sure_background(masks[:, [Masks._fields.index("background")]]))
    reading = _read(sitter, generator, _DRAFT_SCALE)
    grey = lifted_if_dim(torch.from_numpy(2 * photo_in_grey(view.pixels[0].numpy(), size) - 1), level)
    study = study_of((grey[0, 0].numpy() + 1) / 2, Masks(*masks[0].contiguous().cpu().numpy()), view.face_side(size))
    return Sitting(min(size, view.size), reading, study)


@torch.no_grad()
def draw_sitting(sitting: Sitting, generator: DrawingGenerator, code: Tensor, seed: int) -> Tensor:
    """[1, 1, height, width] in [-1, 1], on white paper. A generator that has no pen gives its draft."""
    with fast_precision(code.device):
        draft = generator.draw(sitting.reading.to(code.device), code[None], seed).float()
    if generator.pen is None or sitting.study is None:
        return resize(draft, sitting.size, "bicubic").clamp(-1, 1)
    ink = ink_in(sitting.study, (1 - draft[0, 0].cpu().numpy()) / 2, nib_for(generator.pen.marks(code)), seed)
    return resize(torch.from_numpy(1 - 2 * ink)[None, None], sitting.size).to(code.device)


def _masks(photo: Tensor, view: View) -> Tensor:
    """A channel for each of `Masks`."""
    regions = view_regions(photo, view)
    groups = group_masks(photo, view, regions)
    face = groups[:, _FACE].sum(1, keepdim=True)
    features = resize(regions[:, _FEATURES], size_of(photo)) * face
    return torch.cat([face, groups[:, _PARTS], features, groups[:, [Group.BEARD]]], 1)


def _read(photo: Tensor, generator: DrawingGenerator, scale: float = 1) -> Tensor:
    width, height = (max(round(scale * side / _CELL), 1) * _CELL for side in size_of(photo))
    with fast_precision(photo.device):
        return generator.read(resize(photo, (width, height)))
