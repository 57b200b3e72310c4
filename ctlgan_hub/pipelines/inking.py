"""From a view to a grey drawing of it."""

import torch
from torch import Tensor

from ctlgan_hub.devices import fast_precision
from ctlgan_hub.faces.exposure import face_highlights, lifted_if_dim
from ctlgan_hub.models.drawing.generator import DrawingGenerator
from ctlgan_hub.pictures.geometry import resize
from ctlgan_hub.pictures.tensors import from_bytes
from ctlgan_hub.pipelines.views import View

_CELL = 32  # pixels: the generator reads multiples of it


@torch.no_grad()
def draw_view(view: View, generator: DrawingGenerator, code: Tensor, seed: int) -> Tensor:
    """[1, 1, height, width] in [-1, 1], on white paper, at the view's size or at a smaller one of its aspect."""
    assert view.face is not None
    size = view.passes[0]
    width, height = (max(round(side / _CELL), 1) * _CELL for side in size)
    photo = resize(from_bytes(view.pixels.to(code.device)), (width, height))
    photo = lifted_if_dim(photo, face_highlights(from_bytes(view.face.to(code.device))))
    with fast_precision(code.device):
        drawn = generator(photo, code[None], seed)
    return resize(drawn.float(), min(size, view.size), "bicubic").clamp(-1, 1)
