"""Paint a photo in the style of a few artworks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ctlgan_hub.errors import CtlganError, ModelError, NoFaceError, PictureError

if TYPE_CHECKING:
    from ctlgan_hub.models.decoder import Decoder
    from ctlgan_hub.models.encoder import Encoder
    from ctlgan_hub.pipelines.portrait import PortraitPipeline
    from ctlgan_hub.trainers.adaptation import adapt

__all__ = [
    "CtlganError",
    "Decoder",
    "Encoder",
    "ModelError",
    "NoFaceError",
    "PictureError",
    "PortraitPipeline",
    "adapt",
]

# Imported on first use, so that `ctlgan --help` does not wait for torch.
_HOMES = {
    "Decoder": "models.decoder",
    "Encoder": "models.encoder",
    "PortraitPipeline": "pipelines.portrait",
    "adapt": "trainers.adaptation",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
