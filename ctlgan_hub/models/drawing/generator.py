"""The generators of APDrawing (section 3.3): from a photo and a style code to a drawing, and back."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import torch
import torch.nn.functional as F
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn

from ctlgan_hub import pretrained
from ctlgan_hub.devices import compute_dtype
from ctlgan_hub.errors import ModelError
from ctlgan_hub.hub.cards import Card
from ctlgan_hub.models.ctlgan.encoder import Encoder
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.drawing.pen import Pen
from ctlgan_hub.models.hub import FORMAT_VERSION, HubModel
from ctlgan_hub.models.layers import SLOPE, EqualisedLinear, StyledConv, ToRGB
from ctlgan_hub.pictures.tensors import luminance

BUILT_IN = pretrained.FOLDER / "drawing"


def _normalised(convolution: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    return nn.Sequential(convolution, nn.InstanceNorm2d(convolution.out_channels), nn.ReLU())


def _stem(widths: Sequence[int]) -> nn.Sequential:
    """The contracting half of an autoencoder; `widths` run from its coarsest level to its finest."""
    halvings = (_normalised(nn.Conv2d(fine, coarse, 3, 2, 1)) for fine, coarse in pairwise(widths[::-1]))
    return nn.Sequential(_normalised(nn.Conv2d(3, widths[-1], 7, padding=3)), *halvings)


class StyledResidual(nn.Module):
    """A residual block whose convolutions the style modulates."""

    def __init__(self, width: int, latent_size: int) -> None:
        super().__init__()
        self.first, self.second = StyledConv(width, width, latent_size), StyledConv(width, width, latent_size)
        self.gain = nn.Parameter(torch.full((width, 1, 1), 0.1))

    def forward(self, x: Tensor, w: Tensor, noise: Tensor) -> Tensor:
        change = self.second(F.leaky_relu_(self.first(x, w, noise), SLOPE), w, noise)
        return torch.addcmul(x, change, self.gain.to(x.dtype))


class Doubling(nn.Module):
    """One level of the expanding half. Its layers are named as the `Decoder`'s, whose weights it can start from."""

    def __init__(self, inputs: int, width: int, latent_size: int) -> None:
        super().__init__()
        self.up = StyledConv(inputs, width, latent_size, upsample=True)
        self.conv = StyledConv(width, width, latent_size)
        self.rgb = ToRGB(width, latent_size)


class DrawingGenerator(HubModel):
    """G: from aligned photos in [-1, 1] and style codes to drawings, [batch, 1, height, width], not yet clamped.

    Args:
        resolution: Side of the frame that it was trained on.
        widths: Channels of the residual blocks, then of each doubling of the resolution.
        depth: Residual blocks.
        code_size: Length of a style code.
        latent_size: Length of the vector that a code is mapped to.
        grey: Photos are made grey first. False is the paper's second ablation.
        use_bank: Codes are cosines to the bank. With False, the paper's first ablation, they are raw features.
        encoder_fingerprint: The base encoder that reads the photos; without one, the generator has its own stem.
        bank_fingerprint: The style bank whose codes it was trained on.

    Example:
        >>> DrawingGenerator()(torch.zeros(2, 3, 256, 256), torch.zeros(2, 10)).shape
        torch.Size([2, 1, 256, 256])
    """

    card = Card("Draws an aligned face in the style that a code from its style bank describes.", drawing=True)
    code_mean: Tensor
    code_deviation: Tensor

    @register_to_config
    def __init__(
        self,
        resolution: int = 256,
        widths: Sequence[int] = (128, 96, 64, 32),
        depth: int = 4,
        code_size: int = 10,
        latent_size: int = 256,
        grey: bool = True,
        use_bank: bool = True,
        encoder_fingerprint: str | None = None,
        bank_fingerprint: str | None = None,
        format_version: int = FORMAT_VERSION,
    ) -> None:
        super().__init__()
        self.register_buffer("code_mean", torch.zeros(code_size))
        self.register_buffer("code_deviation", torch.ones(code_size))
        self.mapping = nn.Sequential(
            EqualisedLinear(code_size, latent_size, rate=0.2),
            nn.LeakyReLU(SLOPE),
            EqualisedLinear(latent_size, latent_size, rate=0.2),
        )
        self.shift = EqualisedLinear(latent_size, widths[0])
        nn.init.zeros_(self.shift.weight)
        if encoder_fingerprint:
            # Each cell of the structure code covers four of the parsing.
            self.stem: nn.Module = nn.Conv2d(len(Region), widths[0], 4, 2, 1)
        else:
            self.stem = _stem(widths)
        self.residuals = nn.ModuleList(StyledResidual(widths[0], latent_size) for _ in range(depth))
        self.rgb = ToRGB(widths[0], latent_size)
        self.doublings: Sequence[Doubling] = nn.ModuleList(  # type: ignore[assignment]
            Doubling(inputs, width, latent_size) for inputs, width in pairwise(widths)
        )

    @property
    def encoder(self) -> Encoder | None:
        return self.partners.get("encoder")

    def pair_with(self, encoder: Encoder) -> None:
        """Read photos with `encoder`, which is then saved and opened with the generator."""
        ours, theirs = self.config.encoder_fingerprint, encoder.fingerprint()
        if ours != theirs:
            raise ModelError(f"the generator was trained with encoder {ours}, and cannot be used with encoder {theirs}")
        self.partners = {**self.partners, "encoder": encoder.requires_grad_(False)}

    @property
    def pen(self) -> Pen | None:
        return self.partners.get("pen")

    def hold(self, pen: Pen) -> None:
        """Have `pen` go over its drawings at full size. That is then saved and opened with the generator."""
        if (theirs := pen.config.code_size) != self.config.code_size:
            raise ModelError(f"the generator takes codes of {self.config.code_size} numbers, and the pen of {theirs}")
        self.partners = {**self.partners, "pen": pen}

    @classmethod
    def _load(cls, folder: Path) -> "DrawingGenerator":
        generator = super()._load(folder)
        if generator.config.encoder_fingerprint:
            own = folder / "encoder"
            generator.pair_with(Encoder._load(own if own.is_dir() else pretrained.BASE / "encoder"))
        if (folder / "pen").is_dir():
            generator.hold(Pen._load(folder / "pen"))
        return generator

    def standardise(self, codes: Tensor) -> Tensor:
        return (codes - self.code_mean) / self.code_deviation

    def as_input(self, photos: Tensor) -> Tensor:
        """Photos as the generator sees them, with three channels."""
        return (luminance(photos) if self.config.grey and photos.shape[1] == 3 else photos).expand(-1, 3, -1, -1)

    def read(self, photos: Tensor) -> Tensor:
        """The contracting half, which does not depend on the style."""
        photos = self.as_input(photos)
        if not self.config.encoder_fingerprint:
            return self.stem(photos)
        if self.encoder is None:
            raise ModelError("this generator reads photos with a base encoder: call pair_with(encoder) first")
        if self.encoder.merge.weight.device != photos.device:
            self.encoder.to(photos.device)
        structure = self.encoder.extract(photos)[1]
        return structure + self.stem(self.encoder.parse(structure).softmax(1))

    def forward(self, photos: Tensor, codes: Tensor, seed: int | None = None) -> Tensor:
        """`seed` fixes the noise that strokes are made from, for every photo and on every device."""
        return self.draw(self.read(photos), codes, seed)

    def draw(self, x: Tensor, codes: Tensor, seed: int | None = None) -> Tensor:
        """The expanding half, from what `read` gives."""
        x = x.to(compute_dtype(codes), memory_format=torch.channels_last)
        source = None if seed is None else torch.Generator().manual_seed(seed)

        def noise(scale: int) -> Tensor:
            shape = (1, x.shape[2] * scale, x.shape[3] * scale)
            if source is None:
                return torch.randn(len(x), *shape, device=x.device, dtype=x.dtype)
            return torch.randn(1, *shape, generator=source).to(x)

        with torch.autocast(codes.device.type, enabled=False):
            w = self.mapping(self.standardise(codes))
            x = x + self.shift(w).to(x.dtype)[:, :, None, None]
            for block in self.residuals:
                x = block(x, w, noise(1))
            x = F.leaky_relu(x, SLOPE)
            picture = self.rgb(x, w, None)
            for level in self.doublings:
                x = F.leaky_relu_(level.up(x, w, noise(2)), SLOPE)
                x = F.leaky_relu_(level.conv(x, w, noise(1)), SLOPE)
                picture = level.rgb(x, w, picture)
            return picture.mean(1, keepdim=True)


class InverseGenerator(nn.Module):
    """F: from drawings to photos, an autoencoder with residual blocks. Only training uses it."""

    def __init__(self, widths: Sequence[int], depth: int, channels: int) -> None:
        super().__init__()
        width = widths[0]
        self.stem = _stem(widths)
        self.residuals = nn.ModuleList(
            nn.Sequential(
                _normalised(nn.Conv2d(width, width, 3, padding=1)),
                nn.Conv2d(width, width, 3, padding=1),
                nn.InstanceNorm2d(width),
            )
            for _ in range(depth)
        )
        doublings = (_normalised(nn.ConvTranspose2d(coarse, fine, 4, 2, 1)) for coarse, fine in pairwise(widths))
        self.output = nn.Sequential(*doublings, nn.Conv2d(widths[-1], channels, 3, padding=1))

    def forward(self, drawings: Tensor) -> Tensor:
        x = self.stem(drawings.expand(-1, 3, -1, -1))
        for block in self.residuals:
            x = x + block(x)
        return self.output(x).float().tanh().expand(-1, 3, -1, -1)
