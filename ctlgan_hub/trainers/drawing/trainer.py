"""Phase 2 of APDrawing: the generators, trained on unpaired photos and drawings (section 3.3)."""

import copy
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.faces.parsing import with_beards
from ctlgan_hub.hub.cards import inherited
from ctlgan_hub.losses import drawing as paper
from ctlgan_hub.losses import drawing_guides as guides
from ctlgan_hub.losses.adversarial import discriminator_loss, generator_loss
from ctlgan_hub.losses.ink import group, line_loss
from ctlgan_hub.losses.likeness import content_loss, detail_loss, shield
from ctlgan_hub.losses.matching import describe, thinned
from ctlgan_hub.losses.texture import gram_loss, grams, range_loss
from ctlgan_hub.losses.tone import CLOTHES, HAIR, SKIN
from ctlgan_hub.models.drawing.critics import DrawingCritic
from ctlgan_hub.models.drawing.generator import BUILT_IN, DrawingGenerator, InverseGenerator
from ctlgan_hub.models.drawing.style_bank import StyleBank
from ctlgan_hub.models.features.discriminators import PatchGan, frozen
from ctlgan_hub.models.features.vgg import Vgg
from ctlgan_hub.pictures.tensors import contact_sheet, luminance, to_tensor
from ctlgan_hub.styles.load import load_base
from ctlgan_hub.trainers.drawing.data import HELD, Drawings, Photos
from ctlgan_hub.trainers.drawing.recipes import DrawingSettings
from ctlgan_hub.trainers.harness import Progress, Run, Trainer, update_ema
from ctlgan_hub.trainers.settings import as_flag

_PIXEL_WIDTHS = (64, 128, 256)
_FEATURE_WIDTHS = ((64,), (64, 128), (128,), (128,))


class References(NamedTuple):
    drawings: Tensor
    codes: Tensor
    regions: Tensor  # empty unless the generator has a base's encoder


def start_from_base(settings: DrawingSettings, **config: Any) -> DrawingGenerator:
    """A generator that reads photos with a base's encoder and, at first, paints them back as its decoder does."""
    encoder, decoder = load_base(settings.base)
    if not encoder.can_parse:
        raise CtlganError(f"--base {settings.base} is not built like lite, which --from-base needs")
    widths, latent_size = decoder.config.widths[3:], decoder.config.latent_size
    generator = DrawingGenerator(
        widths=widths, latent_size=latent_size, encoder_fingerprint=encoder.fingerprint(), **config
    )
    generator.pair_with(encoder)
    generator.rgb.load_state_dict(decoder.blocks[3].rgb.state_dict())  # type: ignore[union-attr]
    with torch.no_grad():
        for level, block in zip(generator.doublings, decoder.blocks[4:], strict=True):
            level.load_state_dict(block.state_dict())
            for layer in (level.up, level.conv):
                layer.noise_strength += 0.05 * torch.randn_like(layer.noise_strength)
        last: Any = generator.mapping[-1]
        last.bias.copy_(decoder.mapping(torch.randn(256, latent_size)).mean(0) / last.rate)
    return generator


class DrawingTrainer(Trainer):
    cool_down = 0.5

    def __init__(self, run: Run, settings: DrawingSettings) -> None:
        super().__init__()
        self.run, self.settings = run, settings
        if settings.from_base and settings.resolution != 256:
            raise CtlganError("--from-base works at --resolution 256")
        if settings.resolution % 32 or min(settings.cycle_every, settings.cycle_batch) < 1:
            raise CtlganError("--resolution must be a multiple of 32; --cycle-every and --cycle-batch, at least 1")
        bank = StyleBank.from_pretrained(settings.bank or BUILT_IN / "bank")
        self.bank = bank.to(run.device).requires_grad_(False)
        self.photos = Photos(settings.photos, settings, settings.workers)
        self.vgg = Vgg(settings.vgg).to(run.device)
        self.generator = self._make_generator().to(run.device)
        if self.generator.encoder is not None:
            self.generator.encoder.to(run.device)
        with torch.no_grad():
            self.drawings, self.reference = Drawings(settings), lru_cache(HELD)(self._read_reference)
            surveyed = self._gather(self.drawings.surveyed)
            if not settings.generator:
                self.generator.code_mean.copy_(surveyed.codes.mean(0))
                self.generator.code_deviation.copy_(surveyed.codes.std(0, correction=0) + 1e-3)
            batches = range(2**31, 2**31 + -(-32 // settings.batch))
            photos = torch.cat([self.photos.batch(number, run.device)[0] for number in batches])
            self.shown = photos[: min(8, 2 * settings.batch)]
            if settings.from_base:
                with run.autocast():
                    regions = with_beards(photos, self._parse(photos))
                self.underdrawings = guides.Underdrawings(*surveyed, luminance(photos), regions)
            with run.autocast():
                examples = self._maps(self._references(8).drawings)
        self.average = copy.deepcopy(self.generator).requires_grad_(False)
        self.inverse = InverseGenerator(settings.widths, settings.depth, 1 if self.generator.config.grey else 3)
        widths, local = (_FEATURE_WIDTHS, 1) if settings.from_base else ([_PIXEL_WIDTHS], 0)
        self.critic = DrawingCritic(examples, widths, local, surveyed.codes.shape[1], conditional=settings.from_base)
        self.photo_critic = PatchGan(self.generator.as_input(photos), _PIXEL_WIDTHS)

    def _make_generator(self) -> DrawingGenerator:
        settings, fingerprint = self.settings, self.bank.fingerprint()
        if settings.generator:
            generator = DrawingGenerator.from_pretrained(settings.generator)
            if generator.config.bank_fingerprint != fingerprint:
                raise CtlganError(f"--generator {settings.generator} was trained with another --bank")
            if settings.from_base and generator.encoder is None:
                raise CtlganError(f"--generator {settings.generator} has no base encoder: pass --no-from-base")
            for name in ("resolution", "grey", "use_bank"):
                if (theirs := generator.config[name]) != getattr(settings, name):
                    raise CtlganError(f"--generator {settings.generator} needs {as_flag(name, theirs)}")
            generator.facts = inherited(generator.facts)
            return generator
        config: dict[str, Any] = {name: getattr(settings, name) for name in ("resolution", "depth", "grey", "use_bank")}
        config.update(code_size=self.bank.centres.shape[0 if settings.use_bank else 1], bank_fingerprint=fingerprint)
        if settings.from_base:
            return start_from_base(settings, **config)
        return DrawingGenerator(widths=settings.widths, **config)

    @torch.no_grad()
    def _read_reference(self, row: int) -> References:
        picture = to_tensor([self.drawings.picture(row)], self.run.device)
        drawing = picture[:, :1].clone()
        with self.run.autocast():
            resized = F.interpolate(picture, self.bank.config.resolution, mode="bilinear", antialias=True)
            feature = self.bank.features(resized)
            regions = self._parse(picture) if self.settings.from_base else picture.new_empty(1, 0)
        code = self.bank.code(feature) if self.generator.config.use_bank else feature
        return References(guides.clear_background(drawing, regions) if regions.numel() else drawing, code, regions)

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
        first, *rest = self.vgg(drawings, 4)
        return [thinned(first, int(torch.randint(4, ()))), *rest]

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
        # Mirroring every reference on odd steps is as good as mirroring each at random.
        mirrored = progress.step % 2 == 1
        raw = self.generator(photos, references.codes)
        drawn = raw.clamp(-1, 1)
        regions = with_beards(photos, self._parse(photos)) if settings.from_base else None
        real = self._maps(references.drawings.flip(3) if mirrored else references.drawings)
        fake = self._maps(shield(drawn, regions) if settings.keep_features and regions is not None else drawn)
        terms = self._adversarial(real, fake, self.generator.standardise(references.codes))
        terms["range"] = 3 * range_loss(raw / 1.5)
        if progress.step % settings.cycle_every == 0:
            terms |= self._cycles(photos[: settings.cycle_batch], drawn[: settings.cycle_batch], progress.done)
        if regions is not None:
            terms |= self._guides(photos, regions, raw, references, mirrored, real, fake, progress.done)
        return terms

    def _adversarial(self, real: list[Tensor], fake: list[Tensor], codes: Tensor) -> dict[str, Tensor]:
        with frozen(self.critic):
            fooled = self.critic(fake, codes)
        both = self.critic([torch.cat([a, b.detach()]) for a, b in zip(real, fake, strict=True)], codes.repeat(2, 1))
        on_real, on_fake = zip(*(logits.chunk(2) for logits in (*both.whole, *both.parts)), strict=True)
        return {
            "global": self.settings.adversarial * generator_loss(fooled.whole),
            "local": self.settings.local * len(fooled.parts) * generator_loss(fooled.parts),
            "style": self.settings.style * paper.style_loss(fooled.codes, codes),
            "critic": discriminator_loss(on_real, on_fake),
            "style_head": 0.3 * paper.style_loss(both.codes[: len(codes)], codes),
        }

    def _cycles(self, photos: Tensor, drawn: Tensor, done: float) -> dict[str, Tensor]:
        """The cycles are decoupled: the backward one draws its own drawings, and so its own styles."""
        photos, others = self.generator.as_input(photos), self._references(len(photos))
        restored, truncated, imagined = self.inverse(torch.cat([drawn, paper.truncate(drawn), others.drawings])).chunk(
            3
        )
        redrawn = self.generator(imagined, others.codes).clamp(-1, 1)
        with frozen(self.photo_critic):
            fooled = generator_loss([self.photo_critic(imagined)[0]])
        on_real, on_fake = self.photo_critic(torch.cat([photos, imagined.detach()]))[0].chunk(2)
        relaxed, truncation, strict = (self.settings.cycles * weight for weight in paper.cycle_weights(done))
        return {
            "relaxed": relaxed * paper.relaxed_cycle_loss(photos, restored, self.vgg),
            "truncation": truncation * paper.relaxed_cycle_loss(photos, truncated, self.vgg),
            "strict": strict * paper.strict_cycle_loss(others.drawings, redrawn),
            "photo": self.settings.cycles * fooled,
            "photo_critic": discriminator_loss([on_real], [on_fake]),
        }

    def _guides(
        self,
        photos: Tensor,
        regions: Tensor,
        raw: Tensor,
        references: References,
        mirrored: bool,
        real: list[Tensor],
        fake: list[Tensor],
        done: float,
    ) -> dict[str, Tensor]:
        settings, grey, drawn = self.settings, luminance(photos), raw.clamp(-1, 1)
        source = self.vgg(grey, 4)
        targets, solid = self.underdrawings(grey, regions, references.drawings, references.codes)
        with torch.no_grad():
            theirs = [x.flip(3) if mirrored else x for x in (references.regions, references.drawings)]
            ours = describe(source) + describe(fake)
            matches = guides.match_cells(
                ours, guides.landmarks(regions, targets), describe(real), guides.landmarks(*theirs)
            )
        masks = group(regions)
        face = masks[:, SKIN, None] + 0.3 * (masks[:, HAIR, None] + masks[:, CLOTHES, None])
        return {
            "underdrawing": settings.underdrawing * (1 - 0.6 * done) * guides.underdrawing_loss(raw, targets, solid),
            "lines": 5 * settings.underdrawing * line_loss(raw, targets, guides.around_face(regions)),
            "features": settings.keep_features * guides.feature_loss(raw, targets, regions),
            "coverage": 0.2 * settings.underdrawing * guides.coverage_loss(drawn, targets),
            "background": 2 * guides.background_loss(raw, regions),
            "matching": settings.matching * guides.matching_loss(fake, real, matches),
            "gram": settings.gram * gram_loss([*map(grams, fake)], [*map(grams, real)]),
            "content": settings.content * content_loss(source[2:], fake[2:], 2 * face),
            "detail": settings.detail * detail_loss(photos, drawn.expand_as(photos), face),
        }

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
