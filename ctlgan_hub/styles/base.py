"""A base: the models that styles start from, as one folder or one Hub repo."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ctlgan_hub.errors import ModelError
from ctlgan_hub.files import staged_models
from ctlgan_hub.hub.cards import inherited, model_card
from ctlgan_hub.hub.pull import opened
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.ctlgan.discriminator import Discriminator
from ctlgan_hub.models.ctlgan.encoder import Encoder
from ctlgan_hub.models.hub import HubModel

if TYPE_CHECKING:
    from ctlgan_hub.hub.push import Version

FOLDERS = ("decoder", "encoder", "discriminator")


@dataclass
class Base:
    """Stored as `decoder/` and, if it has them, `encoder/` and `discriminator/`. The decoder holds the encoder."""

    decoder: Decoder
    discriminator: Discriminator | None = None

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
        models = (self.decoder.alone() if self.encoder else self.decoder, self.encoder, self.discriminator)
        return {name: model for name, model in zip(FOLDERS, models, strict=True) if model is not None}

    @classmethod
    def from_pretrained(cls, source: str | os.PathLike[str], **options: Any) -> "Base":
        """Open a folder or a Hub repo. Takes `pull`'s options."""
        with opened(source, **options) as folder:
            try:
                judge = folder / "discriminator"
                return cls(Decoder._load(folder), Discriminator._load(judge) if judge.is_dir() else None)
            except ModelError as error:
                raise ModelError(f"cannot open {source} as a base: {error}") from error

    def save_pretrained(self, folder: str | os.PathLike[str], *, half: bool = False) -> None:
        """Write the base into `folder`, in place of any model that is there."""
        with staged_models(folder) as scratch:
            for name, model in self.components.items():
                model.facts = inherited(self.facts) | dict(model.facts)
                model.save_pretrained(scratch / name, half=half)
            (scratch / "README.md").write_text(model_card("Base", self.facts), encoding="utf-8")

    def push_to_hub(self, repo_id: str, **options: Any) -> "Version":
        """Upload the base as one repo, as `Decoder.push_to_hub` does a style."""
        from ctlgan_hub.hub.push import push  # which needs this module

        return push(self, repo_id, **options)
