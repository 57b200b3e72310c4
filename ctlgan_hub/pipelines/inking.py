"""From a view to a grey drawing of it: the generator drafts it small, and the pen goes over that at full size."""

import torch
from torch import Tensor

from ctlgan_hub.devices import fast_precision
from ctlgan_hub.faces.exposure import face_highlights, lifted_if_dim
from ctlgan_hub.faces.masks import blanked, sure_background
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.drawing.generator import DrawingGenerator
from ctlgan_hub.pen.nib import nib_for
from ctlgan_hub.pen.sheet import ink_in
from ctlgan_hub.pen.study import Masks, Part, on_film, study_of
from ctlgan_hub.pictures.geometry import resize, scaled, size_of
from ctlgan_hub.pictures.tensors import from_bytes
from ctlgan_hub.pipelines.groups import Group, group_masks, view_regions
from ctlgan_hub.pipelines.views import View

_CELL = 32  # pixels: the generator reads multiples of it
_SHEET = 1024  # the long side that the pen draws at, whatever the result's size
_FEATURES = (Region.EYES, Region.MOUTH, Region.NOSE, Region.BROWS)
_GROUPS = {
    Part.FACE: (Group.SKIN, Group.BEARD, Group.EYES_AND_TEETH),
    Part.LIPS: (Group.LIPS,),
    Part.NECK: (Group.NECK,),
    Part.HAIR: (Group.HAIR,),
    Part.CLOTHES: (Group.CLOTHES,),
    Part.BACKGROUND: (Group.BACKGROUND,),
}


@torch.no_grad()
def draw_view(view: View, generator: DrawingGenerator, code: Tensor, seed: int) -> Tensor:
    """[1, 1, height, width] in [-1, 1], on white paper, at the view's size or at a smaller one of its aspect.

    A generator that has no pen gives its draft.
    """
    assert view.face is not None
    pixels, level = from_bytes(view.pixels.to(code.device)), face_highlights(from_bytes(view.face.to(code.device)))
    small = lifted_if_dim(resize(pixels, view.passes[0]), level)
    if generator.pen is None:
        return resize(_draft(small, generator, code, seed), min(view.passes[0], view.size), "bicubic").clamp(-1, 1)
    masks = _masks(small, view)
    draft = _draft(blanked(small, sure_background(masks.parts[:, [Part.BACKGROUND]])), generator, code, seed)
    size = scaled(view.size, _SHEET / max(view.size))
    grey = resize(on_film(pixels), size, "bicubic").clamp(-1, 1)
    study = study_of(lifted_if_dim(grey, level), masks, view.face_side(size))
    return resize(ink_in(study, draft, nib_for(generator.pen.marks(code)), seed), min(size, view.size))


def _masks(photo: Tensor, view: View) -> Masks:
    regions = view_regions(photo, view)
    groups, regions = group_masks(photo, view, regions), resize(regions, size_of(photo))
    parts = torch.cat([groups[:, _GROUPS[part]].sum(1, keepdim=True) for part in Part], 1)
    eyes, mouth, nose, brows = (regions[:, _FEATURES] * parts[:, [Part.FACE]]).split(1, 1)
    return Masks(parts, eyes, mouth, nose, brows, groups[:, [Group.BEARD]])


def _draft(photo: Tensor, generator: DrawingGenerator, code: Tensor, seed: int) -> Tensor:
    width, height = (max(round(side / _CELL), 1) * _CELL for side in size_of(photo))
    with fast_precision(code.device):
        return generator(resize(photo, (width, height)), code[None], seed).float()
