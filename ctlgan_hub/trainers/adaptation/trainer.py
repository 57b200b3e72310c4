"""Few-shot adaptation of the decoder (CtlGAN section 3.1)."""

import copy
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import Tensor

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.faces.align import SIZE
from ctlgan_hub.faces.parsing import without_false_hair
from ctlgan_hub.faces.shape import learn_warp, outline_points
from ctlgan_hub.hub.cards import inherited
from ctlgan_hub.losses.matching import thinned
from ctlgan_hub.models.ctlgan.adapter import WARP_GRID
from ctlgan_hub.models.ctlgan.decoder import STRUCTURE_BLOCK, Decoder
from ctlgan_hub.models.ctlgan.encoder import Space
from ctlgan_hub.models.features.vgg import Vgg
from ctlgan_hub.models.filters import resized
from ctlgan_hub.pictures.read import Source
from ctlgan_hub.pictures.tensors import contact_sheet
from ctlgan_hub.styles.base import Base
from ctlgan_hub.styles.load import open_base
from ctlgan_hub.trainers.adaptation.base_fit import fit_to_base
from ctlgan_hub.trainers.adaptation.exemplars import Exemplar, Eyes, read_exemplars, views
from ctlgan_hub.trainers.adaptation.guidance import Guidance
from ctlgan_hub.trainers.adaptation.recipes import PRESETS, AdaptSettings
from ctlgan_hub.trainers.adaptation.sources import Sitters, Sources
from ctlgan_hub.trainers.adaptation.stylegan_adversary import PATH_EVERY, StyleGanAdversary, lazy
from ctlgan_hub.trainers.adaptation.transfer import KL_BATCH, NEIGHBOUR_SPREAD, Adversary, Anchors, Contrast, divergence
from ctlgan_hub.trainers.harness import Progress, Run, Trainer, update_ema
from ctlgan_hub.trainers.settings import resolve

TYPICAL_FACES = 32
SHOWN = 4
AVERAGE_DECAY = 0.99778


@torch.no_grad()
def new_style(base: Decoder, mean_w: Tensor, grey: bool) -> Decoder:
    """A copy of the base, ready to train. Only a structure code brings an adapter."""
    width = base.config.widths[STRUCTURE_BLOCK] // 2 if base.traits.has_structure else 0
    decoder = Decoder.from_config(base.config, adapter_width=width).to(mean_w.device)
    decoder.load_state_dict(decoder.state_dict() | base.state_dict())
    decoder.facts = inherited(base.facts)
    for name, parameter in decoder.blocks.named_parameters():
        if grey and name.endswith(("rgb.weight", "rgb.bias")):
            parameter.copy_(parameter.mean(0))
    if decoder.adapter is not None:
        decoder.adapter.scene_latent.copy_(mean_w)
    for name, parameter in decoder.blocks[STRUCTURE_BLOCK + 1 :].named_parameters():
        # A lite base has no use for noise, and at a strength of zero its gradient averages out.
        if base.traits.lite and name.endswith("noise_strength"):
            parameter += 0.05 * torch.randn_like(parameter)
    return decoder


class AdaptTrainer(Trainer):
    """Trains the layers from 32 px up or, without a structure code, all of them. `average` is the style so far."""

    warm_up = 0.04

    def __init__(
        self, run: Run, settings: AdaptSettings, exemplars: Sequence[Exemplar], opened: Base | None = None
    ) -> None:
        """`opened` is the base that the settings name, if the caller has it."""
        super().__init__()
        self.run, self.settings = run, settings
        opened = opened or open_base(settings.base)
        base = opened.decoder
        for model in (base, base.reader):
            model.to(run.device).requires_grad_(False)
        self.sources = sources = Sources(base, settings)
        self.as_published = not (
            settings.guided or base.traits.has_structure
        )  # a constant rate and average, and no clipping
        vgg = Vgg(settings.vgg).to(run.device)
        self.vgg = vgg.forward  # not a submodule, so not in checkpoints

        pictures, valid = views(exemplars, run.device)
        with torch.no_grad(), run.autocast():
            art = Sitters.join(map(sources.artworks, pictures.split(4)))
            if base.traits.faces:
                art = art._replace(regions=without_false_hair(pictures, art.regions, valid))
            z = sources.latents(SHOWN if self.as_published else TYPICAL_FACES)
            typical = Sitters.join(map(sources.sitters, z.split(4)))
            real = [torch.cat(x) for x in zip(*(self._features(batch, 4) for batch in pictures.split(2)), strict=True)]
            if settings.triplet:
                self.contrast = Contrast(settings, vgg.calibration, self._features(typical.pictures[:1], 5))
        self.guidance = Guidance(settings, art, real, valid, typical) if settings.guided else None
        self.adversary: Adversary | StyleGanAdversary
        if opened.discriminator is None:
            self.adversary = Adversary(real, valid, settings)
        else:
            full_size = views(exemplars, run.device, base.config.resolution)[0]
            self.adversary = StyleGanAdversary(run, opened.discriminator, full_size, valid, settings.r1)
        self.anchors = Anchors(base.config.latent_size)
        self.grey = self.guidance is not None and self.guidance.palette.grey
        self.shown = Sitters.join([typical], SHOWN)

        mean_w = base.to_w_plus(typical.z_plus, typical.space).mean((0, 1))
        self.decoder = new_style(base, mean_w, self.grey).requires_grad_(False)
        for group in self.groups():
            for parameter in group["params"]:
                parameter.requires_grad_(True)
        framed = [settings.aligned or x.detected for x in exemplars] * 2
        if settings.warp and any(framed) and self.decoder.adapter is not None:
            photos = outline_points(torch.cat([typical.regions, typical.regions.flip(3)]))
            self.decoder.adapter.warp = learn_warp(outline_points(art.regions[framed]), photos, WARP_GRID)
        self.average = copy.deepcopy(self.decoder).requires_grad_(False).eval()
        self.average.pair_with(base.reader)

    def _features(self, pictures: Tensor, depth: int, corner: int = 0) -> list[Tensor]:
        first, *rest = self.vgg(pictures, depth)
        return [thinned(first, corner) if self.settings.guided else first, *rest]

    def start(self, draws: int) -> None:
        self.sources.start(self.run, draws)

    def groups(self) -> list[dict[str, Any]]:
        settings, decoder = self.settings, self.decoder
        trained = {*decoder.fine_parameters(), *(decoder.mapping.parameters() if settings.train_mapping else ())}
        trained.update(() if self.sources.base.traits.has_structure else decoder.coarse_parameters())
        betas, groups = (settings.momentum, 0.99), []
        for affine, rate in ((False, settings.learning_rate), (True, settings.affine_rate)):
            chosen = [p for name, p in decoder.named_parameters() if name.endswith("affine.weight") == affine]
            adam = lazy(rate, betas, PATH_EVERY) if settings.path_length else {"lr": rate, "betas": betas}
            groups.append({"params": [p for p in chosen if p in trained], **adam})
        return [*(group if self.as_published else group | {"clip": 1.5} for group in groups), self.adversary.group()]

    def learning_rate(self, progress: Progress) -> float:
        return 1.0 if self.as_published else super().learning_rate(progress)

    def losses(self, progress: Progress) -> dict[str, Tensor]:
        settings, sources, guidance = self.settings, self.sources, self.guidance
        anchored = settings.anchor_every > 0 and progress.step % settings.anchor_every == 0
        scene = not anchored and settings.scene_every > 0 and (progress.step + 1) % settings.scene_every == 0
        z = self.anchors(settings.batch) if anchored else sources.mixed_latents(settings.batch)
        photos = sources.next_photos(wanted=not anchored)
        sitters = sources.sitters(z, photos, scene, varied=guidance is not None)
        faceless = scene or not sources.base.traits.faces

        painted = self._paint(sitters.z_plus, sitters.structure, sitters.space, scene)
        raw = resized(painted, SIZE)
        portraits = guidance.clamp(raw) if guidance else raw
        lifted = guidance.lift_wash(sitters, portraits, faceless) if guidance else portraits
        contrasted = settings.triplet > 0 and not scene
        depth, corner = 5 if contrasted else 4, int(torch.randint(4, ()))
        compared = guidance is not None or contrasted
        source = self._features(sitters.pictures, depth, corner) if compared else []
        output = self._features(lifted, depth, corner) if compared or isinstance(self.adversary, Adversary) else []

        shown = guidance.precedented(sitters, faceless) if guidance else None
        if isinstance(self.adversary, Adversary):
            terms = self.adversary.losses(output, anchored, shown)
        else:
            # The base's own discriminator sees every pixel, with the wash lifted as for the other style losses.
            judged = painted + resized(lifted - raw, painted.shape[2]) if guidance else painted
            terms = self.adversary.losses(judged, anchored, progress.step)
            if settings.path_length and progress.step % PATH_EVERY == 0:
                w = self.decoder.to_w_plus(sources.mixed_latents(max(settings.batch // 2, 1)))
                terms["path"] = settings.path_length * self.adversary.path_penalty(partial(self._paint, space="w"), w)
        terms["adversarial"] = settings.adversarial * terms["adversarial"]
        if contrasted:
            terms["triplet"] = settings.triplet * self.contrast(source, output, self._twin(z, corner), photos is None)
        if settings.kl:
            terms["kl"] = settings.kl * divergence(
                sources.base, self.decoder, sources.latents(KL_BATCH), settings.kl_kind
            )
        if guidance is not None and shown is not None:
            terms |= guidance.style_losses(sitters, lifted, source, output, shown, faceless, progress.step)
            terms |= guidance.sitter_losses(sitters, portraits, source, output, faceless)
            terms |= guidance.ink_losses(sitters, raw, faceless, progress.done)
        return terms

    def _paint(
        self, latents: Tensor, structure: Tensor | None = None, space: Space = "z", scene: bool = False
    ) -> Tensor:
        raw = self.decoder(latents, structure, space=space, scene=scene)
        # The three channels of a grey style start equal, and this gives them equal gradients.
        return raw.mean(1, keepdim=True).expand_as(raw) if self.grey else raw

    def _twin(self, z: Tensor, corner: int) -> list[Tensor] | None:
        """Features of the portrait of a nearby z, for the ablations that need one."""
        if self.settings.triplet_kind not in ("noised", "in-domain"):
            return None
        offset = NEIGHBOUR_SPREAD * self.sources.latents(len(z))
        nearby = self.sources.sitters(z + (offset if z.ndim == 2 else offset[:, None]))
        return self._features(resized(self._paint(nearby.z_plus, nearby.structure, nearby.space), SIZE), 5, corner)

    def after_step(self, progress: Progress) -> None:
        update_ema(self.average, self.decoder, progress.step, AVERAGE_DECAY, ramp=0 if self.as_published else 20)

    def preview(self) -> Image.Image:
        """Samples and their portraits. The user's photos are never written out."""
        portraits = self.average(self.shown.z_plus, self.shown.structure, space=self.shown.space)
        return contact_sheet([self.shown.pictures, resized(portraits, SIZE)])

    def results(self) -> list[Decoder]:
        return [self.average]

    def export(self, folder: Path) -> None:
        self.average.save_pretrained(folder)


class StyleProgress(NamedTuple):
    """Passed to `on_step`. `decoder` is the style so far, and `done` runs from 0 to 1."""

    step: int
    seconds: float
    done: float
    decoder: Decoder


def adapt(
    exemplars: Source | Iterable[Source],
    output: str | os.PathLike[str] | None = None,
    *,
    preset: str = "default",
    eyes: Sequence[Eyes | None] = (),
    on_step: Callable[[StyleProgress], bool | None] | None = None,
    **settings: Any,
) -> Decoder:
    """Learn a style from 1 to 10 artworks.

    Args:
        exemplars: Paths, PIL images or a folder.
        output: A folder to save the style in. Without it, nothing is written.
        preset: The name of the settings to start from.
        eyes: For each artwork, the (x, y) pixels of its two eyes, or None to have its face found.
        on_step: Called after every step. Returning True stops the run and keeps the style so far.
        settings: Any flag of `ctlgan adapt`, with underscores, such as `base`.

    Example:
        >>> decoder = adapt(["painting.jpg"], "my-style")
    """
    if isinstance(photos := settings.get("photos", ()), str | os.PathLike):
        photos = [photos]
    photos = list(photos) if isinstance(photos, Iterable) else [photos]
    if not all(isinstance(x, str | os.PathLike) for x in photos):
        raise CtlganError("photos takes the paths of files or folders, and no pictures in memory")
    paths = {"output": os.fspath(output or ""), "base": os.fspath(settings.get("base") or "")}
    paths["device"] = str(settings.get("device") or "")
    chosen = resolve(PRESETS, preset, **settings | paths | {"photos": [*map(str, photos)]})
    base = open_base(chosen.base)
    chosen = fit_to_base(chosen, base, settings)
    size = SIZE if base.discriminator is None else max(base.decoder.config.resolution, SIZE)
    artworks = read_exemplars(exemplars, chosen.aligned, size, eyes)
    chosen = replace(chosen, exemplars=tuple(x.name for x in artworks)).sized_for(len(artworks))
    run = Run(chosen)
    trainer = AdaptTrainer(run, chosen, artworks, base)
    run.fit(trainer, on_step and (lambda now: on_step(StyleProgress(now.step, now.seconds, now.done, trainer.average))))
    return trainer.average
