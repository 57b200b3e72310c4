"""Paint a photo in the style of a few artworks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ctlgan_hub.errors import CtlganError, ModelError, NoFaceError, PictureError
from ctlgan_hub.pretrained import built_in_styles

if TYPE_CHECKING:
    from ctlgan_hub.models.decoder import Decoder
    from ctlgan_hub.models.drawing import DrawingGenerator
    from ctlgan_hub.models.encoder import Encoder
    from ctlgan_hub.models.style_bank import StyleBank
    from ctlgan_hub.pipelines.drawing import DrawingPipeline
    from ctlgan_hub.pipelines.look import Look
    from ctlgan_hub.pipelines.portrait import PortraitPipeline
    from ctlgan_hub.styles import load_style
    from ctlgan_hub.trainers.adaptation import adapt

__all__ = [
    "CtlganError",
    "Decoder",
    "DrawingGenerator",
    "DrawingPipeline",
    "Encoder",
    "Look",
    "ModelError",
    "NoFaceError",
    "PictureError",
    "PortraitPipeline",
    "StyleBank",
    "adapt",
    "built_in_styles",
    "load_style",
]

# Imported on first use, so that `ctlgan --help` does not wait for torch.
_HOMES = {
    "Decoder": "models.decoder",
    "DrawingGenerator": "models.drawing",
    "DrawingPipeline": "pipelines.drawing",
    "StyleBank": "models.style_bank",
    "Encoder": "models.encoder",
    "PortraitPipeline": "pipelines.portrait",
    "Look": "pipelines.look",
    "adapt": "trainers.adaptation",
    "load_style": "styles",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
