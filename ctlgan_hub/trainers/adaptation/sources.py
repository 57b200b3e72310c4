"""The pictures that a style is practised on: samples of the base, and the user's photos."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.faces.masks import CAREFUL, blanked, parse, sure_background
from ctlgan_hub.faces.parsing import area, with_beards
from ctlgan_hub.losses.strokes import STRIDE
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.ctlgan.encoder import Space
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.filters import resized
from ctlgan_hub.pictures.tensors import luminance
from ctlgan_hub.pipelines.tiles import enlarged
from ctlgan_hub.trainers.adaptation.exemplars import Exemplar, views
from ctlgan_hub.trainers.adaptation.glasses import Glasses
from ctlgan_hub.trainers.adaptation.recipes import AdaptSettings
from ctlgan_hub.trainers.data import DataSettings, Faces
from ctlgan_hub.trainers.harness import Progress, Run

GRAIN = 0.06  # the most sensor noise that the encoder sees in a scene and the losses do not, so that styles ignore it
ANCHORS, ANCHOR_SPREAD = 10, 0.1
FAINTEST_TINT = 0.015  # exemplars with less are grey


class Sitters(NamedTuple):
    """Pictures at the base's input size, or windows on them; the codes that they are painted from; their parsing."""

    pictures: Tensor
    z_plus: Tensor
    structure: Tensor | None
    regions: Tensor
    space: Space = "z"
    background: Tensor | None = None  # for a style with a finish: where the pictures are blank
    large: Tensor | None = None  # the pictures at twice the size
    guide: Tensor | None = None  # and the brightness that the finish reads, which like the codes has no added glasses


class Batch(NamedTuple):
    """What one step practises on."""

    sitters: Sitters
    z: Tensor  # what they were sampled from, unless they are photos
    sampled: bool  # they are not the user's photos
    anchored: bool  # z is from the anchor region
    scene: bool  # they stand in for whole photos
    faceless: bool  # they are scenes, or the base is not of faces
    phase: int  # which pixels of VGG's first layers are compared
    features: list[Tensor]  # VGG's of the sitters, once a step has needed them
    progress: Progress


class Artworks(NamedTuple):
    """The exemplars' aligned frames and their mirror images, at the size of the sitters. `valid` masks out padding."""

    exemplars: Sequence[Exemplar]
    pictures: Tensor
    valid: Tensor

    @property
    def grey(self) -> bool:
        tints = (self.pictures - luminance(self.pictures)).abs().mean(1, keepdim=True)
        return bool((tints * self.valid).sum() < FAINTEST_TINT * self.valid.sum())


class Anchors(nn.Module):
    """FSGA's anchor region: whole pictures are judged only there, and patches everywhere else."""

    def __init__(self, latent_size: int) -> None:
        super().__init__()
        self.centres = nn.Buffer(torch.randn(ANCHORS, latent_size))

    def forward(self, count: int) -> Tensor:
        chosen = self.centres[torch.randint(ANCHORS, (count,), device=self.centres.device)]
        return chosen + ANCHOR_SPREAD * torch.randn_like(chosen)


class Sources:
    """With a structure code, a sample is encoded again like any photo, so that a style meets one kind of code in
    training and in use. Without one, as in the paper, the source is what the base draws from the same latents.
    """

    def __init__(self, base: Decoder, settings: AdaptSettings, glasses: Glasses | None = None) -> None:
        self.base, self.settings, self.size, self.glasses = base, settings, base.traits.input_size, glasses
        self.window = settings.window or self.size
        self.pool: dict[int, Batch] = {}
        self.faces: Faces | None = None
        self.photos: Iterator[tuple[Tensor, Tensor]] | None = None
        if settings.photos:
            data = DataSettings(faces=settings.photos, seed=settings.seed, workers=settings.workers)
            self.faces = Faces(
                data, settings.batch, 0, settings.aligned_photos, self.size * (2 if settings.finish > 1 else 1)
            )

    def start(self, run: Run, draws: int) -> None:
        self.photos = self.faces.stream(run, draws) if self.faces and not self.settings.pool else None

    def latents(self, count: int) -> Tensor:
        return torch.randn(count, self.base.config.latent_size, device=self.base.constant.device)

    def mixed_latents(self, count: int) -> Tensor:
        """z+ in which, as often as `mixing` says, the layers past a random one take a second z."""
        layers, (first, second) = self.base.latent_count, self.latents(2 * count)[:, None].chunk(2)
        crossover = int(torch.randint(1, layers, ())) if torch.rand(()) < self.settings.mixing else layers
        return torch.cat([first.expand(-1, crossover, -1), second.expand(-1, layers - crossover, -1)], 1)

    @torch.no_grad()
    def sample(self, z: Tensor, space: Space = "z") -> Tensor:
        return resized(self.base(z, space=space), self.size).clamp(-1, 1)

    @torch.no_grad()
    def sitters(
        self, z: Tensor, photos: Tensor | None = None, scene: bool = False, varied: bool = False, whole: bool = True
    ) -> Sitters:
        """The `photos` if there are any, and else the samples of `z`. `varied` changes the exposure of encoded ones."""
        base, encoder = self.base, self.base.encoder
        if encoder is None or not base.traits.has_structure:
            latents = z if encoder is None or photos is None else encoder(photos).z_plus
            space: Space = "z" if photos is None else base.space
            pictures = self.sample(latents, space)
            return Sitters(pictures, latents, None, self.parse(pictures), space)
        large = self.sample(z) if photos is None else photos
        if self.settings.finish > 1 and photos is None:
            grey, size = luminance(large), 2 * self.size
            large = (resized(large - grey, size) + enlarged(grey, (size, size))).clamp(-1, 1)
        if varied:
            large = vary_exposure(large)
        if scene:
            large = as_scene(large)
        regions, background = self.parse(resized(large, self.size), scene), None
        wanted, regions = self.glasses.put_on(large, regions) if self.glasses and not scene else (large, regions)
        if not whole:
            large, wanted, regions = random_windows([large, wanted, regions], self.window / self.size)
        side = regions.shape[2] * STRIDE
        if self.settings.finish:
            background = sure_background(resized(area(regions, Region.BACKGROUND), side))
            large, wanted = (blanked(x, background) for x in (large, wanted))
        pictures = resized(large, side)
        level = GRAIN * torch.rand_like(pictures[:, :1, :1, :1]).square()
        z_plus, structure = encoder(pictures + level * torch.randn_like(pictures) if scene else pictures)
        return Sitters(
            resized(wanted, side), z_plus, structure, regions, base.space, background, wanted, luminance(large)
        )

    def artworks(self, exemplars: Sequence[Exemplar]) -> Artworks:
        return Artworks(exemplars, *views(exemplars, self.base.device, self.size))

    def parse(self, pictures: Tensor, scene: bool = False) -> Tensor:
        """The chance of each `Region`. Where no face is looked for, every region is as likely everywhere."""
        side = self.size // STRIDE
        if scene or not (self.base.traits.faces and self.settings.guided):
            return pictures.new_full((len(pictures), len(Region), side, side), 1 / len(Region))
        return with_beards(pictures, resized(parse(pictures, self.size, CAREFUL[:1]), side))

    def batch(self, progress: Progress, anchors: Anchors) -> Batch:
        """A new one or, from a pool, one that has been sampled, parsed and encoded before."""
        if not self.settings.pool:
            return self._draw(progress.step, progress, anchors)
        if (number := progress.step % self.settings.pool) not in self.pool:
            with torch.random.fork_rng([self.base.device] if self.base.device.type == "cuda" else []):
                torch.manual_seed(self.settings.seed * self.settings.pool + number)
                self.pool[number] = self._draw(number, progress, anchors)
        return self.pool[number]._replace(progress=progress)

    def _draw(self, number: int, progress: Progress, anchors: Anchors) -> Batch:
        settings = self.settings
        anchored = settings.anchor_every > 0 and number % settings.anchor_every == 0
        scene = not anchored and settings.scene_every > 0 and (number + 1) % settings.scene_every == 0
        z = anchors(settings.batch) if anchored else self.mixed_latents(settings.batch)
        photos = next(self.photos)[0] if self.photos else None  # always read, so that resume finds its place
        if torch.rand(()) >= settings.photo_share or anchored:
            photos = None
        elif self.faces and photos is None:
            photos = self.faces.batch(number, self.base.device)[0]
        sitters = self.sitters(z, photos, scene, varied=settings.guided, whole=False)
        faceless, phase = scene or not self.base.traits.faces, int(torch.randint(STRIDE**2, ()))
        return Batch(sitters, z, photos is None, anchored, scene, faceless, phase, [], progress)


def random_windows(maps: Sequence[Tensor], share: float) -> list[Tensor]:
    """The same window on maps of one picture, the last of which is the smallest. `share` is of their sides."""
    whole = maps[-1].shape[2]
    side = round(share * whole)
    top, left = torch.randint(whole - side + 1, (2,)).tolist()
    scales = [x.shape[2] // whole for x in maps]
    return [
        x[:, :, n * top : n * (top + side), n * left : n * (left + side)] for x, n in zip(maps, scales, strict=True)
    ]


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
