"""A base: the models that styles start from, as one folder or one Hub repo."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from ctlgan_hub.errors import ModelError
from ctlgan_hub.hub.cards import Card, inherited
from ctlgan_hub.hub.pull import opened
from ctlgan_hub.hub.shareable import Shareable
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.ctlgan.discriminator import Discriminator
from ctlgan_hub.models.ctlgan.encoder import Encoder
from ctlgan_hub.models.hub import HubModel


@dataclass
class Base(Shareable):
    """Stored as `decoder/` and, if it has them, `encoder/` and `discriminator/`. The decoder holds the encoder."""

    decoder: Decoder
    discriminator: Discriminator | None = None

    card = Card(
        "A generator that styles are learned from, with its encoder and its discriminator if it has them.",
        "Trained with ctlgan-hub.",
        'from ctlgan_hub import adapt\n\nstyle = adapt(["painting.jpg"], "my-style", base={base})',
    )
    replaces_models = True

    def __post_init__(self) -> None:
        size = self.decoder.config.resolution
        if self.discriminator is not None and (judged := self.discriminator.config.resolution) != size:
            raise ModelError(f"the base's decoder draws {size} px, and its discriminator judges {judged} px")

    @property
    def encoder(self) -> Encoder | None:
        return self.decoder.encoder

    @property
    def facts(self) -> Mapping[str, Any]:
        return self.decoder.facts

    @property
    def components(self) -> dict[str, HubModel]:
        """The models that it has, by folder."""
        decoder = self.decoder.alone() if self.encoder else self.decoder
        models = {"decoder": decoder, "encoder": self.encoder, "discriminator": self.discriminator}
        return {name: model for name, model in models.items() if model is not None}

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike[str], **options: Any) -> "Base":
        """Open a folder, a zip file or a Hub repo. Takes `subfolder` and `pull`'s options."""
        with opened(pretrained_model_name_or_path, "base", **options) as folder:
            judge = folder / "discriminator"
            return cls(Decoder._load(folder), Discriminator._load(judge) if judge.is_dir() else None)

    def write(self, folder: Path, half: bool) -> None:
        for name, model in self.components.items():
            model.facts = inherited(self.facts) | dict(model.facts)
            model.save_pretrained(folder / name, half=half)

    def card_picture(self) -> Image.Image | None:
        return self.decoder.card_picture()
