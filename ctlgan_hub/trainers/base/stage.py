"""What the trainers of a base, and of its encoder, have in common."""

from dataclasses import dataclass
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from ctlgan_hub.hub.cards import inherited
from ctlgan_hub.losses.inversion import path1_loss
from ctlgan_hub.losses.perceptual import lpips
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.ctlgan.encoder import Encoder
from ctlgan_hub.models.features.vgg import Vgg
from ctlgan_hub.pictures.tensors import contact_sheet
from ctlgan_hub.pretrained import VGG16
from ctlgan_hub.styles.load import load_base
from ctlgan_hub.trainers.data import PREVIEW_BATCH, DataSettings, Faces
from ctlgan_hub.trainers.harness import Run, Trainer
from ctlgan_hub.trainers.settings import setting

PLAIN_PER_VARIED = 8  # in a batch of the stages that train z+
RESTORE = 0.3  # their weight of those varied pictures, rebuilt from z+ and the structure code


@dataclass(frozen=True)
class BaseSettings(DataSettings):
    base: str = setting("", "the output of the stage before, or a base to train further")
    vgg: str = setting(VGG16, "VGG16 weights: a Hub id or a safetensors file")


class BaseTrainer(Trainer):
    """Holds an encoder and a decoder, and saves them as `encoder/` and `decoder/`."""

    encoder: Encoder
    decoder: Decoder

    def __init__(
        self, run: Run, settings: BaseSettings, plain: int, varied: int, models: tuple[Encoder, Decoder] | None = None
    ) -> None:
        """A batch has `plain` aligned photos, then `varied` pictures. Without `models`, it opens `--base`."""
        super().__init__()
        self.run, self.settings = run, settings
        self.vgg = Vgg(settings.vgg)
        self.encoder, self.decoder = models or (load_base(settings.base) if settings.base else (Encoder(), Decoder()))
        self.faces = Faces(settings, plain, varied, size=self.decoder.traits.input_size)
        for model in (self.encoder, self.decoder):
            model.facts = inherited(model.facts)
        self.perceptual = run.compile(self._perceptual)

    def start(self, draws: int) -> None:
        self.batches = self.faces.stream(self.run, draws)

    def _perceptual(self, pictures: Tensor, reconstructions: Tensor) -> Tensor:
        return lpips(self.vgg(pictures), self.vgg(reconstructions), self.vgg.calibration)

    def path1(self, pictures: Tensor, rebuilt: Tensor) -> Tensor:
        """Equation 9."""
        return path1_loss(pictures, rebuilt, self.perceptual(pictures, rebuilt))

    def kept_decoder(self) -> Decoder:
        return self.decoder

    def preview(self) -> Image.Image:
        """Rows: pictures, their reconstruction, their parsing, z+ alone, and two rows of samples."""
        pictures = self.faces.batch(PREVIEW_BATCH, self.run.device)[0]
        pictures = pictures[:: max(len(pictures) // 8, 1)]
        decoder, was_training = self.kept_decoder(), self.encoder.training
        z_plus, structure = self.encoder.eval()(pictures)
        self.encoder.train(was_training)
        draws = torch.Generator().manual_seed(0)
        palette = (torch.rand(16, 3, generator=draws) * 2 - 1).to(pictures.device)
        parsing = palette[self.encoder.parse(structure).argmax(1)].permute(0, 3, 1, 2)
        z = torch.randn(2, len(pictures), z_plus.shape[2], generator=draws).to(pictures.device)
        rows = [pictures, decoder(z_plus, structure), torch.nn.functional.interpolate(parsing, scale_factor=4)]
        return contact_sheet([*rows, decoder(z_plus), decoder(z[0]), decoder(z[1])])

    def results(self) -> list[Encoder | Decoder]:
        return [self.encoder, self.kept_decoder()]

    def export(self, folder: Path) -> None:
        self.encoder.save_pretrained(folder / "encoder")
        self.kept_decoder().register_to_config(encoder_fingerprint=self.encoder.fingerprint())
        self.kept_decoder().save_pretrained(folder / "decoder")
