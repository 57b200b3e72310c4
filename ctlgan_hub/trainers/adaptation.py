"""Few-shot adaptation of the decoder (CtlGAN section 3.1)."""

import copy
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import Tensor

from ctlgan_hub.faces.parsing import without_false_hair
from ctlgan_hub.faces.read import Source
from ctlgan_hub.faces.shape import learn_warp, outline_points
from ctlgan_hub.hub.facts import recipe_of
from ctlgan_hub.models.adapter import WARP_GRID
from ctlgan_hub.models.decoder import STRUCTURE_BLOCK, Decoder
from ctlgan_hub.models.vgg import Vgg
from ctlgan_hub.styles import load_base
from ctlgan_hub.tensors import contact_sheet
from ctlgan_hub.trainers.exemplars import Exemplar, read_exemplars, views
from ctlgan_hub.trainers.guidance import Guidance
from ctlgan_hub.trainers.harness import Moment, Run, Trainer, follow
from ctlgan_hub.trainers.recipes import PRESETS, AdaptSettings
from ctlgan_hub.trainers.settings import resolve
from ctlgan_hub.trainers.sources import Sitters, Sources, as_scene, encode, vary_exposure
from ctlgan_hub.trainers.transfer import KL_BATCH, NEIGHBOUR_SPREAD, Adversary, Contrast, divergence

TYPICAL_FACES = 32
GRAIN = 0.06


@torch.no_grad()
def new_style(base: Decoder, mean_w: Tensor, grey: bool) -> Decoder:
    """A copy of the base with an adapter, ready to train."""
    decoder = Decoder.from_config(base.config, adapter_width=base.config.widths[STRUCTURE_BLOCK] // 2).to(mean_w.device)
    decoder.load_state_dict(decoder.state_dict() | base.state_dict())
    decoder.adapter.scene_latent.copy_(mean_w)
    for name, parameter in decoder.blocks[STRUCTURE_BLOCK:].named_parameters():
        if grey and name.endswith(("rgb.weight", "rgb.bias")):
            parameter.copy_(parameter.mean(0))
    for name, parameter in decoder.blocks[STRUCTURE_BLOCK + 1 :].named_parameters():
        # A base has no use for noise, and at a strength of zero its gradient averages out.
        if name.endswith("noise_strength"):
            parameter += 0.05 * torch.randn_like(parameter)
    return decoder


class AdaptTrainer(Trainer):
    """Trains the layers from 32 px up. `average` is the style so far."""

    warm_up = 0.04

    def __init__(self, run: Run, settings: AdaptSettings, exemplars: Sequence[Exemplar]) -> None:
        super().__init__()
        self.run, self.settings = run, settings
        encoder, base = (model.to(run.device).requires_grad_(False) for model in load_base(settings.base))
        self.sources = Sources(encoder, base, settings)
        vgg = Vgg(settings.vgg).to(run.device)
        self.vgg = vgg.forward  # not a submodule, so not in checkpoints

        pictures, valid = views(exemplars, run.device)
        with torch.no_grad(), run.autocast():
            art = self._encode_all(pictures.split(4))
            art = art._replace(regions=without_false_hair(pictures, art.regions, valid))
            typical = self._encode_all(map(self.sources.sample, self.sources.latents(TYPICAL_FACES).split(4)))
            real = [torch.cat(x) for x in zip(*(self._features(batch, 4) for batch in pictures.split(2)), strict=True)]
            self.contrast = Contrast(settings, list(vgg.calibration), self._features(typical.pictures[:1], 5))
        self.guidance = Guidance(settings, art, real, valid, typical) if settings.guided else None
        self.adversary = Adversary(real, valid, base.config.latent_size)
        self.grey = self.guidance is not None and self.guidance.palette.grey
        self.shown = Sitters(*(x[:4] for x in typical))

        self.decoder = new_style(base, base.to_w_plus(typical.z_plus).mean((0, 1)), self.grey).requires_grad_(False)
        for group in self.groups():
            for parameter in group["params"]:
                parameter.requires_grad_(True)
        framed = [settings.aligned or x.detected for x in exemplars] * 2
        if settings.warp and any(framed) and self.decoder.adapter is not None:
            photos = outline_points(torch.cat([typical.regions, typical.regions.flip(3)]))
            self.decoder.adapter.warp = learn_warp(outline_points(art.regions[framed]), photos, WARP_GRID)
        self.average = copy.deepcopy(self.decoder).requires_grad_(False).eval()
        self.average.pair_with(encoder)

    def _features(self, pictures: Tensor, depth: int, corner: int = 0) -> list[Tensor]:
        """A guided run reads relu1_2 at one corner of every 2x2 pixels: at full size, it takes half of a step."""
        first, *rest = self.vgg(pictures, depth)
        if self.settings.guided:
            first = first.permute(0, 2, 3, 1)[:, corner // 2 :: 2, corner % 2 :: 2].contiguous().permute(0, 3, 1, 2)
        return [first, *rest]

    def _encode_all(self, batches: Iterable[Tensor]) -> Sitters:
        return Sitters(*map(torch.cat, zip(*(encode(self.sources.encoder, batch) for batch in batches), strict=True)))

    def start(self, draws: int) -> None:
        self.sources.start(self.run, draws)

    def groups(self) -> list[dict[str, Any]]:
        settings, decoder = self.settings, self.decoder
        trained = {*decoder.fine_parameters(), *(decoder.mapping.parameters() if settings.train_mapping else ())}
        named = [(name.endswith("affine.weight"), p) for name, p in decoder.named_parameters() if p in trained]
        betas = (settings.momentum, 0.99)
        shared = {"betas": betas, "clip": 1.5}
        return [
            {"params": [p for affine, p in named if not affine], "lr": settings.learning_rate, **shared},
            {"params": [p for affine, p in named if affine], "lr": settings.affine_rate, **shared},
            {"params": list(self.adversary.parameters()), "lr": 1e-3, "betas": betas},
        ]

    def losses(self, moment: Moment) -> dict[str, Tensor]:
        settings, sources, guidance = self.settings, self.sources, self.guidance
        anchored = settings.anchor_every > 0 and moment.step % settings.anchor_every == 0
        scene = not anchored and settings.scene_every > 0 and (moment.step + 1) % settings.scene_every == 0
        z = self.adversary.anchor_latents(settings.batch) if anchored else sources.mixed_latents(settings.batch)
        photos = sources.next_photos()
        pictures = sources.sample(z) if anchored or photos is None else photos
        if guidance is not None:
            pictures = vary_exposure(pictures)
        sitters = encode(sources.encoder, as_scene(pictures) if scene else pictures, GRAIN if scene else 0)

        raw = self._paint(sitters, scene)
        portraits = guidance.clamp(raw) if guidance else raw
        lifted = guidance.lift_wash(sitters, portraits, scene) if guidance else portraits
        contrasted = settings.triplet > 0 and not scene
        depth, corner = 5 if contrasted else 4, int(torch.randint(4, ()))
        source = self._features(sitters.pictures, depth, corner) if guidance or contrasted else []
        output = self._features(lifted, depth, corner)

        fooled, judged = self.adversary.losses(output, anchored)
        terms = {"adversarial": settings.adversarial * fooled, "discriminator": judged}
        if contrasted:
            terms["triplet"] = settings.triplet * self.contrast(source, output, self._twin(z, corner))
        if settings.kl:
            terms["kl"] = settings.kl * divergence(
                sources.base, self.decoder, sources.latents(KL_BATCH), settings.kl_kind
            )
        if guidance is not None:
            terms |= guidance.style_losses(sitters, lifted, source, output, scene, moment.step)
            terms |= guidance.sitter_losses(sitters, portraits, source, output, scene)
            terms |= guidance.ink_losses(sitters, raw, scene, moment.done)
        return terms

    def _paint(self, sitters: Sitters, scene: bool = False) -> Tensor:
        raw = self.decoder(sitters.z_plus, sitters.structure, scene=scene)
        # The three channels of a grey style start equal, and this gives them equal gradients.
        return raw.mean(1, keepdim=True).expand_as(raw) if self.grey else raw

    def _twin(self, z: Tensor, corner: int) -> list[Tensor] | None:
        """Features of the portrait of a nearby z, for the ablations that need one."""
        if self.settings.triplet_kind not in ("noised", "in-domain"):
            return None
        offset = NEIGHBOUR_SPREAD * self.sources.latents(len(z))
        nearby = self.sources.sample(z + (offset if z.ndim == 2 else offset[:, None]))
        return self._features(self._paint(encode(self.sources.encoder, nearby)), 5, corner)

    def after_step(self, moment: Moment) -> None:
        follow(self.average, self.decoder, min(0.99778, moment.step / (moment.step + 20)))

    def preview(self) -> Image.Image:
        """Sampled faces and their portraits. The user's photos are never written out."""
        return contact_sheet([self.shown.pictures, self.average(self.shown.z_plus, self.shown.structure)])

    def export(self, folder: Path) -> None:
        self.average.save_pretrained(folder)


class Progress(NamedTuple):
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
    on_step: Callable[[Progress], bool | None] | None = None,
    **settings: Any,
) -> Decoder:
    """Learn a style from 1 to 10 artworks.

    Args:
        exemplars: Paths, PIL images or a folder.
        output: A folder to save the style in. Without it, nothing is written.
        preset: The name of the settings to start from.
        on_step: Called after every step. Returning True stops the run and keeps the style so far.
        settings: Any flag of `ctlgan adapt`, with underscores.

    Example:
        >>> decoder = adapt(["painting.jpg"], "my-style")
    """
    if isinstance(photos := settings.get("photos", ()), str | os.PathLike):
        photos = [photos]
    chosen = resolve(PRESETS, preset, **settings | {"output": os.fspath(output or ""), "photos": [*map(str, photos)]})
    artworks = read_exemplars(exemplars, chosen.aligned)
    chosen = replace(chosen, exemplars=tuple(x.name for x in artworks)).sized_for(len(artworks))
    run = Run(chosen)
    trainer = AdaptTrainer(run, chosen, artworks)
    end = run.fit(
        trainer, on_step and (lambda now: on_step(Progress(now.step, now.seconds, now.done, trainer.average)))
    )
    trainer.average.facts = {"recipe": recipe_of(asdict(chosen) | {"reached": vars(end)})}
    return trainer.average
