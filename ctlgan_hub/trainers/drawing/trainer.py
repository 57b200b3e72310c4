"""Phase 2 of APDrawing: the generators, trained on unpaired photos and drawings (section 3.3)."""

import copy
import math
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.faces.parsing import with_beards
from ctlgan_hub.losses import drawing as paper
from ctlgan_hub.losses.adversarial import discriminator_loss, generator_loss
from ctlgan_hub.losses.drawing_guides import clear_background
from ctlgan_hub.losses.likeness import damp_teeth_and_glasses
from ctlgan_hub.losses.matching import LAYERS, random_corner, thinned
from ctlgan_hub.losses.texture import range_loss
from ctlgan_hub.losses.underdrawing import ToneUnderdrawing
from ctlgan_hub.models.ctlgan.encoder import INPUT_SIZE
from ctlgan_hub.models.drawing.critics import DrawingCritic
from ctlgan_hub.models.drawing.generator import BUILT_IN, DrawingGenerator, InverseGenerator
from ctlgan_hub.models.drawing.style_bank import StyleBank
from ctlgan_hub.models.features.discriminators import PatchGan, frozen
from ctlgan_hub.models.features.vgg import Vgg
from ctlgan_hub.pictures.tensors import contact_sheet, luminance, to_tensor
from ctlgan_hub.trainers.data import PREVIEW_BATCH
from ctlgan_hub.trainers.drawing import guided
from ctlgan_hub.trainers.drawing.data import HELD, Drawings, Photos, References
from ctlgan_hub.trainers.drawing.recipes import DrawingSettings
from ctlgan_hub.trainers.drawing.start import starting_generator
from ctlgan_hub.trainers.harness import Progress, Run, Trainer, update_ema, weighted

# The weights that no flag sets.
STYLE_HEAD = 0.3
RANGE, RANGE_LIMIT = 3.0, 1.5
# Factors on --cycles, at the start and at the end: the relaxed cycle hands its weight to truncation.
RELAXED, TRUNCATION, STRICT = (5.0, 0.5), (0.0, 4.5), (5.0, 5.0)

TYPICAL_PHOTOS = 32
_PIXEL_WIDTHS = (64, 128, 256)
_FEATURE_WIDTHS = ((64,), (64, 128), (128,), (128,))


class DrawingTrainer(Trainer):
    cool_down = 0.5

    def __init__(self, run: Run, settings: DrawingSettings) -> None:
        super().__init__()
        self.run, self.settings = run, settings
        if settings.from_base and settings.resolution != INPUT_SIZE:
            raise CtlganError(f"--from-base works at --resolution {INPUT_SIZE}")
        if settings.resolution % 32 or min(settings.cycle_every, settings.cycle_batch) < 1:
            raise CtlganError("--resolution must be a multiple of 32; --cycle-every and --cycle-batch, at least 1")
        bank = StyleBank.from_pretrained(settings.bank or BUILT_IN / "bank")
        self.bank = bank.to(run.device).requires_grad_(False)
        self.photos = Photos(settings.photos, settings, settings.workers)
        self.vgg = Vgg(settings.vgg).to(run.device)
        self.generator = starting_generator(settings, self.bank).to(run.device)
        if self.generator.encoder is not None:
            self.generator.encoder.to(run.device)
        with torch.no_grad():
            self.drawings, self.reference = Drawings(settings), lru_cache(HELD)(self._read_reference)
            surveyed = self._gather(self.drawings.surveyed)
            if not settings.generator:
                self.generator.code_mean.copy_(surveyed.codes.mean(0))
                self.generator.code_deviation.copy_(surveyed.codes.std(0, correction=0) + 1e-3)
            batches = range(PREVIEW_BATCH, PREVIEW_BATCH + math.ceil(TYPICAL_PHOTOS / settings.batch))
            photos = torch.cat([self.photos.batch(number, run.device)[0] for number in batches])
            self.shown = photos[: min(8, 2 * settings.batch)]
            if settings.from_base:
                with run.autocast():
                    regions = with_beards(photos, self._parse(photos))
                self.underdrawing = ToneUnderdrawing(*surveyed, luminance(photos), regions)
            with run.autocast():
                examples = self._maps(self._references(8).drawings)
        self.average = copy.deepcopy(self.generator).requires_grad_(False)
        self.inverse = InverseGenerator(settings.widths, settings.depth, 1 if self.generator.config.grey else 3)
        widths, local = (_FEATURE_WIDTHS, 1) if settings.from_base else ([_PIXEL_WIDTHS], 0)
        self.critic = DrawingCritic(examples, widths, local, surveyed.codes.shape[1], conditional=settings.from_base)
        self.photo_critic = PatchGan(self.generator.as_input(photos), _PIXEL_WIDTHS)

    @torch.no_grad()
    def _read_reference(self, row: int) -> References:
        picture = to_tensor([self.drawings.picture(row)], self.run.device)
        drawing = picture[:, :1].clone()
        with self.run.autocast():
            resized = F.interpolate(picture, self.bank.config.resolution, mode="bilinear", antialias=True)
            feature = self.bank.features(resized)
            regions = self._parse(picture) if self.settings.from_base else picture.new_empty(1, 0)
        code = self.bank.code(feature) if self.generator.config.use_bank else feature
        return References(clear_background(drawing, regions) if regions.numel() else drawing, code, regions)

    @torch.no_grad()
    def _parse(self, pictures: Tensor) -> Tensor:
        encoder = self.generator.encoder
        assert encoder is not None
        return encoder.parse(encoder.extract(pictures.expand(-1, 3, -1, -1))[1]).softmax(1)

    def _gather(self, rows: Iterable[int]) -> References:
        return References(*map(torch.cat, zip(*map(self.reference, rows), strict=True)))

    def _references(self, count: int) -> References:
        return self._gather(self.drawings.chances.multinomial(count, replacement=True).tolist())

    def _maps(self, drawings: Tensor) -> list[Tensor]:
        """What the discriminators see of drawings."""
        if not self.settings.from_base:
            return [drawings]
        return thinned(self.vgg(drawings, LAYERS), random_corner())

    def start(self, draws: int) -> None:
        self.batches = self.photos.stream(self.run, draws)

    def groups(self) -> list[dict[str, Any]]:
        stem = list(self.generator.stem.parameters())
        equalised = [p for name, p in self.generator.named_parameters() if not name.startswith("stem.")]
        others = nn.ModuleList([self.inverse, self.critic, self.photo_critic])
        return [
            {"params": equalised, "lr": self.settings.learning_rate, "betas": (0.5, 0.99)},
            {"params": [*stem, *others.parameters()], "lr": self.settings.plain_rate, "betas": (0.5, 0.99)},
        ]

    def losses(self, progress: Progress) -> dict[str, Tensor]:
        settings = self.settings
        photos, references = next(self.batches)[0], self._references(settings.batch)
        if progress.step % 2:  # mirroring every reference on odd steps is as good as mirroring each at random
            references = references._replace(drawings=references.drawings.flip(-1), regions=references.regions.flip(-1))
        raw = self.generator(photos, references.codes)
        drawn = raw.clamp(-1, 1)
        regions = with_beards(photos, self._parse(photos)) if settings.from_base else None
        damped = damp_teeth_and_glasses(drawn, regions) if settings.keep_features and regions is not None else drawn
        real, fake = self._maps(references.drawings), self._maps(damped)
        terms = self._adversarial_terms(real, fake, raw, self.generator.standardise(references.codes))
        if progress.step % settings.cycle_every == 0:
            terms |= self._cycle_terms(photos[: settings.cycle_batch], drawn[: settings.cycle_batch], progress)
        if regions is None:
            return terms
        grey = luminance(photos)
        source = self.vgg(grey, LAYERS)
        targets, solid = self.underdrawing(grey, regions, references.drawings, references.codes)
        terms |= guided.underdrawing_terms(settings, raw, targets, solid, regions, progress)
        terms |= guided.style_terms(
            settings, source, fake, real, (regions, targets), (references.regions, references.drawings)
        )
        return terms | guided.sitter_terms(settings, photos, drawn, source, fake, regions)

    def _adversarial_terms(
        self, real: list[Tensor], fake: list[Tensor], raw: Tensor, codes: Tensor
    ) -> dict[str, Tensor]:
        with frozen(self.critic):
            verdict = self.critic(fake, codes)
        both = self.critic([torch.cat([a, b.detach()]) for a, b in zip(real, fake, strict=True)], codes.repeat(2, 1))
        on_real, on_fake = zip(*(logits.chunk(2) for logits in (*both.whole, *both.parts)), strict=True)
        return weighted(
            adversarial=(self.settings.adversarial, generator_loss(verdict.whole)),
            local=(self.settings.local * len(verdict.parts), generator_loss(verdict.parts)),
            style=(self.settings.style, paper.style_loss(verdict.codes, codes)),
            range=(RANGE, range_loss(raw, RANGE_LIMIT)),
            critic=(1.0, discriminator_loss(on_real, on_fake)),
            style_head=(STYLE_HEAD, paper.style_loss(both.codes[: len(codes)], codes)),
        )

    def _cycle_terms(self, photos: Tensor, drawn: Tensor, progress: Progress) -> dict[str, Tensor]:
        """The cycles are decoupled: the backward one draws its own drawings, and so its own styles."""
        photos, others = self.generator.as_input(photos), self._references(len(photos))
        drawings = torch.cat([drawn, paper.truncate(drawn), others.drawings])
        restored, truncated, imagined = self.inverse(drawings).chunk(3)
        redrawn = self.generator(imagined, others.codes).clamp(-1, 1)
        with frozen(self.photo_critic):
            adversarial = generator_loss([self.photo_critic(imagined)[0]])
        on_real, on_fake = self.photo_critic(torch.cat([photos, imagined.detach()]))[0].chunk(2)
        cycles, between = self.settings.cycles, progress.between
        return weighted(
            relaxed=(between(*RELAXED) * cycles, paper.relaxed_cycle_loss(photos, restored, self.vgg)),
            truncation=(between(*TRUNCATION) * cycles, paper.relaxed_cycle_loss(photos, truncated, self.vgg)),
            strict=(between(*STRICT) * cycles, paper.strict_cycle_loss(others.drawings, redrawn)),
            photo=(cycles, adversarial),
            photo_critic=(1.0, discriminator_loss([on_real], [on_fake])),
        )

    def after_step(self, progress: Progress) -> None:
        update_ema(self.average, self.generator, progress.step, decay=0.99, ramp=15)

    def preview(self) -> Image.Image:
        """A row for each of several references, spread over the training set, under a row of photos."""
        chances = self.drawings.chances.cumsum(0)
        rows = [torch.cat([torch.ones_like(self.shown[:1]), self.shown])]
        for row in torch.searchsorted(chances, (torch.arange(8) + 0.5) / 8 * chances[-1]).tolist():
            drawing, code, _ = self.reference(row)
            drawn = self.average(self.shown, code.expand(len(self.shown), -1), seed=0)
            rows.append(torch.cat([drawing, drawn]).expand(-1, 3, -1, -1))
        return contact_sheet(rows)

    def results(self) -> list[DrawingGenerator]:
        return [self.average]

    def export(self, folder: Path) -> None:
        self.average.save_pretrained(folder / "generator")
        self.bank.save_pretrained(folder / "bank")
