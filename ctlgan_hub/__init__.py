"""Paint a photo in the style of a few artworks."""

import gc
import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ctlgan_hub.errors import CtlganError, ModelError, NoFaceError, PictureError
from ctlgan_hub.pretrained import built_in_styles

if TYPE_CHECKING:
    from ctlgan_hub.convert.checkpoint import convert_checkpoint
    from ctlgan_hub.devices import best_device
    from ctlgan_hub.faces.sitters import FoundFace, find_faces
    from ctlgan_hub.hub.pull import pull
    from ctlgan_hub.hub.push import push
    from ctlgan_hub.models.ctlgan.decoder import Decoder
    from ctlgan_hub.models.ctlgan.discriminator import Discriminator
    from ctlgan_hub.models.ctlgan.encoder import Encoder
    from ctlgan_hub.models.drawing.generator import DrawingGenerator
    from ctlgan_hub.models.drawing.style_bank import StyleBank
    from ctlgan_hub.pictures.read import open_photo, read_picture
    from ctlgan_hub.pipelines.drawing import DrawingPipeline
    from ctlgan_hub.pipelines.framing import Framing
    from ctlgan_hub.pipelines.inversion import Inversion
    from ctlgan_hub.pipelines.look import Look
    from ctlgan_hub.pipelines.portrait import PortraitPipeline
    from ctlgan_hub.pipelines.sampling import sample
    from ctlgan_hub.pipelines.video import VideoPainter
    from ctlgan_hub.styles.base import Base
    from ctlgan_hub.styles.load import load_style, open_base
    from ctlgan_hub.trainers.adaptation.exemplar_files import MOST_EXEMPLARS, list_exemplars
    from ctlgan_hub.trainers.adaptation.exemplars import read_exemplars
    from ctlgan_hub.trainers.adaptation.trainer import adapt

# The Hub's client reports on the machine unless told not to. It reads this on import, which may have come first.
if "HF_HUB_DISABLE_TELEMETRY" not in os.environ:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    if "huggingface_hub.constants" in sys.modules:
        vars(sys.modules["huggingface_hub.constants"])["HF_HUB_DISABLE_TELEMETRY"] = True

# Torch then takes large tensors in huge pages, on Linux. Faulting in small ones is a tenth of a portrait's time.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

__all__ = [
    "MOST_EXEMPLARS",
    "Base",
    "CtlganError",
    "Decoder",
    "Discriminator",
    "DrawingGenerator",
    "DrawingPipeline",
    "Encoder",
    "FoundFace",
    "Framing",
    "Inversion",
    "Look",
    "ModelError",
    "NoFaceError",
    "PictureError",
    "PortraitPipeline",
    "StyleBank",
    "VideoPainter",
    "adapt",
    "best_device",
    "built_in_styles",
    "convert_checkpoint",
    "find_faces",
    "list_exemplars",
    "load_style",
    "open_base",
    "open_photo",
    "pull",
    "push",
    "read_exemplars",
    "read_picture",
    "sample",
]

# Imported on first use, so that `ctlgan --help` does not wait for torch.
_HOMES = {
    "Base": "styles.base",
    "Discriminator": "models.ctlgan.discriminator",
    "Decoder": "models.ctlgan.decoder",
    "DrawingGenerator": "models.drawing.generator",
    "DrawingPipeline": "pipelines.drawing",
    "StyleBank": "models.drawing.style_bank",
    "Encoder": "models.ctlgan.encoder",
    "PortraitPipeline": "pipelines.portrait",
    "VideoPainter": "pipelines.video",
    "Framing": "pipelines.framing",
    "FoundFace": "faces.sitters",
    "find_faces": "faces.sitters",
    "open_photo": "pictures.read",
    "Look": "pipelines.look",
    "Inversion": "pipelines.inversion",
    "sample": "pipelines.sampling",
    "convert_checkpoint": "convert.checkpoint",
    "open_base": "styles.load",
    "adapt": "trainers.adaptation.trainer",
    "load_style": "styles.load",
    "best_device": "devices",
    "pull": "hub.pull",
    "push": "hub.push",
    "MOST_EXEMPLARS": "trainers.adaptation.exemplar_files",
    "list_exemplars": "trainers.adaptation.exemplar_files",
    "read_exemplars": "trainers.adaptation.exemplars",
    "read_picture": "pictures.read",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # Torch and diffusers make a million lasting objects, which the collector would search many times as they arrive.
    collecting = gc.isenabled()
    gc.disable()
    try:
        globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    finally:
        if collecting:
            gc.enable()
    return globals()[name]
