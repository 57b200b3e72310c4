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
    from ctlgan_hub.faces.read import read_picture
    from ctlgan_hub.hub.pull import pull
    from ctlgan_hub.hub.push import push
    from ctlgan_hub.models.base import Base
    from ctlgan_hub.models.decoder import Decoder
    from ctlgan_hub.models.drawing import DrawingGenerator
    from ctlgan_hub.models.encoder import Encoder
    from ctlgan_hub.models.style_bank import StyleBank
    from ctlgan_hub.models.stylegan_discriminator import Discriminator
    from ctlgan_hub.pipelines.drawing import DrawingPipeline
    from ctlgan_hub.pipelines.inversion import Inversion
    from ctlgan_hub.pipelines.look import Look
    from ctlgan_hub.pipelines.portrait import PortraitPipeline
    from ctlgan_hub.pipelines.sampling import sample
    from ctlgan_hub.styles import load_style, open_base
    from ctlgan_hub.trainers.adaptation import adapt
    from ctlgan_hub.trainers.exemplar_files import MOST_EXEMPLARS, list_exemplars
    from ctlgan_hub.trainers.exemplars import read_exemplars

# The Hub's client reports on the machine unless told not to. It reads this on import, which may have come first.
if "HF_HUB_DISABLE_TELEMETRY" not in os.environ:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    if "huggingface_hub.constants" in sys.modules:
        vars(sys.modules["huggingface_hub.constants"])["HF_HUB_DISABLE_TELEMETRY"] = True

__all__ = [
    "MOST_EXEMPLARS",
    "Base",
    "CtlganError",
    "Decoder",
    "Discriminator",
    "DrawingGenerator",
    "DrawingPipeline",
    "Encoder",
    "Inversion",
    "Look",
    "ModelError",
    "NoFaceError",
    "PictureError",
    "PortraitPipeline",
    "StyleBank",
    "adapt",
    "best_device",
    "built_in_styles",
    "convert_checkpoint",
    "list_exemplars",
    "load_style",
    "open_base",
    "pull",
    "push",
    "read_exemplars",
    "read_picture",
    "sample",
]

# Imported on first use, so that `ctlgan --help` does not wait for torch.
_HOMES = {
    "Base": "models.base",
    "Discriminator": "models.stylegan_discriminator",
    "Decoder": "models.decoder",
    "DrawingGenerator": "models.drawing",
    "DrawingPipeline": "pipelines.drawing",
    "StyleBank": "models.style_bank",
    "Encoder": "models.encoder",
    "PortraitPipeline": "pipelines.portrait",
    "Look": "pipelines.look",
    "Inversion": "pipelines.inversion",
    "sample": "pipelines.sampling",
    "convert_checkpoint": "convert.checkpoint",
    "open_base": "styles",
    "adapt": "trainers.adaptation",
    "load_style": "styles",
    "best_device": "devices",
    "pull": "hub.pull",
    "push": "hub.push",
    "MOST_EXEMPLARS": "trainers.exemplar_files",
    "list_exemplars": "trainers.exemplar_files",
    "read_exemplars": "trainers.exemplars",
    "read_picture": "faces.read",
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
