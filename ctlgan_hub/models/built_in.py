"""The built-in networks that serve every style, opened once and made ready for inference."""

from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ctlgan_hub import pretrained
from ctlgan_hub.devices import compute_dtype
from ctlgan_hub.models.ctlgan.encoder import Encoder
from ctlgan_hub.models.ctlgan.folded import fold
from ctlgan_hub.models.enlarger import Enlarger
from ctlgan_hub.models.hub import HubModel
from ctlgan_hub.models.landmarker import Landmarker
from ctlgan_hub.models.parser import Parser


def encoder_for(pictures: Tensor) -> Encoder:
    """On the device of `pictures`, and in the precision that they would be convolved at. So are the others."""
    return _ready(Encoder, pretrained.BASE / "encoder", pictures.device, compute_dtype(pictures))


def parser_for(pictures: Tensor) -> Parser:
    return _ready(Parser, pretrained.PARSER, pictures.device, compute_dtype(pictures))


def enlarger_for(pictures: Tensor) -> Enlarger:
    return _ready(Enlarger, pretrained.ENLARGER, pictures.device, compute_dtype(pictures))


def landmarker_for(pictures: Tensor) -> Landmarker:
    return _ready(Landmarker, pretrained.LANDMARKER, pictures.device, compute_dtype(pictures))


@cache
@torch.inference_mode(False)
def _ready(kind: type[HubModel], folder: Path, device: torch.device, dtype: torch.dtype) -> Any:
    return fold(kind.from_pretrained(folder), dtype).requires_grad_(False).to(device)
