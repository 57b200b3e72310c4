"""The faces that a style is practised on: samples of the base, and the user's photos."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ctlgan_hub.errors import NoFaceError
from ctlgan_hub.faces.align import align
from ctlgan_hub.faces.detect import find_landmarks
from ctlgan_hub.faces.parsing import with_beards
from ctlgan_hub.faces.read import list_pictures, read_picture
from ctlgan_hub.models.decoder import Decoder
from ctlgan_hub.models.encoder import Encoder
from ctlgan_hub.tensors import luminance
from ctlgan_hub.trainers.data import DataSettings, Faces
from ctlgan_hub.trainers.harness import Run
from ctlgan_hub.trainers.recipes import AdaptSettings


class Sitters(NamedTuple):
    pictures: Tensor
    z_plus: Tensor
    structure: Tensor
    regions: Tensor


@torch.no_grad()
def encode(encoder: Encoder, pictures: Tensor, grain: float = 0.0) -> Sitters:
    """`grain` is the most sensor noise that the encoder sees and the losses do not, so that styles ignore it."""
    level = grain * torch.rand_like(pictures[:, :1, :1, :1]).square()
    z_plus, structure = encoder(pictures + level * torch.randn_like(pictures) if grain else pictures)
    return Sitters(pictures, z_plus, structure, with_beards(pictures, encoder.parse(structure).softmax(1)))


class Sources:
    """Samples are encoded again like any photo, so a style meets the same kind of code in training and in use."""

    def __init__(self, encoder: Encoder, base: Decoder, settings: AdaptSettings) -> None:
        self.encoder, self.base, self.settings = encoder, base, settings
        self.faces: Faces | None = None
        self.photos: Iterator[tuple[Tensor, Tensor]] | None = None
        if settings.photos:
            folders, crops = (settings.photos, []) if settings.aligned_photos else ((), self._crops(settings.photos))
            data = DataSettings(faces=folders, seed=settings.seed, workers=settings.workers)
            self.faces = Faces(data, settings.batch, 0, crops)

    def _crops(self, photos: Sequence[str]) -> list[Image.Image]:
        crops = []
        for file in list_pictures(photos):
            picture = read_picture(file)
            crops += [align(picture, points).crop for points in find_landmarks(picture)]
        if not crops:
            raise NoFaceError("found no face in --photos; if they are aligned crops, pass --aligned-photos")
        return crops

    def start(self, run: Run, draws: int) -> None:
        self.photos = self.faces.stream(run, draws) if self.faces else None

    def latents(self, count: int) -> Tensor:
        return torch.randn(count, self.base.config.latent_size, device=self.base.constant.device)

    def mixed_latents(self, count: int) -> Tensor:
        """z+ in which, as often as `mixing` says, the layers past a random one take a second z."""
        layers, (first, second) = self.base.latent_count, self.latents(2 * count)[:, None].chunk(2)
        crossover = int(torch.randint(1, layers, ())) if torch.rand(()) < self.settings.mixing else layers
        return torch.cat([first.expand(-1, crossover, -1), second.expand(-1, layers - crossover, -1)], 1)

    @torch.no_grad()
    def sample(self, z: Tensor) -> Tensor:
        return self.base(z).clamp(-1, 1)

    def next_photos(self) -> Tensor | None:
        """The user's photos, on their share of the steps. A batch is always read, so that resume finds its place."""
        photos = next(self.photos)[0] if self.photos else None
        return photos if torch.rand(()) < self.settings.photo_share else None


def vary_exposure(pictures: Tensor) -> Tensor:
    """Darker, lighter, warmer, colder and, now and then, grey."""
    draws = torch.randn(len(pictures), 5, 1, 1, device=pictures.device)
    varied = 2 * ((pictures + 1) / 2).pow((0.18 * draws[:, :1] + 0.04 * draws[:, 1:4]).exp()) - 1
    return torch.where(draws[:, 4:] > 1.7, luminance(varied), varied)


def as_scene(pictures: Tensor) -> Tensor:
    """Stand-ins for everyday photos: turned, enlarged or shrunk and repeated, often in other colours."""
    count, device = len(pictures), pictures.device
    angle, zoom, x, y, mix = torch.rand(5, count, device=device)
    angle = torch.where(mix < 0.3, 0.4 * angle - 0.2, 2 * torch.pi * angle)
    cos, sin = 0.3 * 10**zoom * angle.cos(), 0.3 * 10**zoom * angle.sin()
    with torch.autocast(device.type, enabled=False):
        grid = F.affine_grid(
            torch.stack([cos, -sin, 2 * x, sin, cos, 2 * y], 1).view(-1, 2, 3), [*pictures.shape], False
        )
    scenes = F.grid_sample(F.avg_pool2d(pictures, 2, 1), grid, padding_mode="reflection", align_corners=False)
    return (scenes[:, torch.randperm(3).tolist()] if torch.rand(()) < 0.6 else scenes).contiguous(
        memory_format=torch.channels_last
    )
