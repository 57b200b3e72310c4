"""Few-shot adaptation of the decoder (CtlGAN section 3.1)."""

import copy
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image
from torch import Tensor

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.faces.shapes import learn_shape
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.filters import resized
from ctlgan_hub.pictures.read import Source
from ctlgan_hub.pictures.tensors import contact_sheet
from ctlgan_hub.styles.base import Base
from ctlgan_hub.trainers.adaptation.base_fit import base_for, fit_to_base
from ctlgan_hub.trainers.adaptation.exemplars import Exemplar, Eyes, read_exemplars, views
from ctlgan_hub.trainers.adaptation.glasses import Glasses
from ctlgan_hub.trainers.adaptation.guided import GuidedObjective
from ctlgan_hub.trainers.adaptation.paper import PaperObjective
from ctlgan_hub.trainers.adaptation.recipes import PRESETS, AdaptSettings
from ctlgan_hub.trainers.adaptation.sources import Anchors, Sources
from ctlgan_hub.trainers.adaptation.start import make_grey, new_style, warm_start
from ctlgan_hub.trainers.adaptation.stylegan_adversary import PATH_EVERY, StyleGanAdversary, lazy_adam
from ctlgan_hub.trainers.harness import Progress, Run, Trainer, update_ema
from ctlgan_hub.trainers.settings import resolve

SHOWN = 4
EMA_DECAY, EMA_RAMP = 0.99778, 20
CLIP = 1.5
LEAST_FOR_GRAIN = 400  # pixels a side in the exemplars' aligned frames; smaller ones show none


class AdaptTrainer(Trainer):
    """Trains the layers from 32 px up or, without a structure code, all of them. `average` is the style so far."""

    warm_up = 0.04

    def __init__(
        self, run: Run, settings: AdaptSettings, exemplars: Sequence[Exemplar], opened: Base | None = None
    ) -> None:
        """`opened` is the base that the settings name, if the caller has it."""
        super().__init__()
        self.run, self.settings = run, settings
        opened = opened or base_for(settings)
        base = opened.decoder
        for model in (base, base.reader):
            model.to(run.device).requires_grad_(False)
        self.sources = sources = Sources(base, settings, Glasses(exemplars, run.device) if settings.glasses else None)
        # The paper has a constant rate and average, and no clipping.
        self.paper_schedule = not (settings.guided or base.traits.has_structure)
        with run.autocast():
            art = sources.artworks(exemplars)
            self.shown = typical = sources.sitters(sources.latents(SHOWN))
        adversary = None
        if opened.discriminator is not None:
            full_size = views(exemplars, run.device, base.traits.size)[0]
            adversary = StyleGanAdversary(run, opened.discriminator, full_size, art.valid, settings.r1)
        self.objective = (GuidedObjective if settings.guided else PaperObjective)(run, sources, art, typical, adversary)
        self.anchors = Anchors(base.config.latent_size)

        mean_w = base.to_w_plus(typical.z_plus, typical.space).mean((0, 1))
        self.decoder = new_style(base, settings, mean_w).requires_grad_(False)
        if isinstance(self.objective, GuidedObjective) and settings.finish:
            fit = partial(self.objective.fit_palette, self.decoder, self.shown)
            warm_start(self.decoder, settings.start, fit) if settings.start else fit()
        if self.objective.grey:
            make_grey(self.decoder)
        for group in self.groups():
            for parameter in group["params"]:
                parameter.requires_grad_(True)
        self.average = copy.deepcopy(self.decoder).requires_grad_(False).eval()
        self.average.pair_with(base.reader)
        if settings.glasses:
            self.average.facts = {**self.average.facts, "glasses": True, "keep_tone": 0.0}
        if settings.warp:
            framed = [settings.aligned or x.detected for x in exemplars]
            self.average.facts = {**self.average.facts, "shape": learn_shape(art.pictures[: len(framed)][framed])}

    def start(self, draws: int) -> None:
        self.sources.start(self.run, draws)

    def groups(self) -> list[dict[str, Any]]:
        settings, decoder, groups = self.settings, self.decoder, []
        trained = {*decoder.fine_parameters(), *(decoder.mapping.parameters() if settings.train_mapping else ())}
        trained.update(() if self.sources.base.traits.has_structure else decoder.coarse_parameters())
        if decoder.canvas is not None:  # with one w for everyone, the maps from w need only their biases
            trained -= {p for name, p in decoder.named_parameters() if name.endswith(("affine.weight", "frame_map"))}
        betas, clip = settings.betas, {} if self.paper_schedule else {"clip": CLIP}
        for affine, rate in ((False, settings.learning_rate), (True, settings.affine_rate)):
            chosen = [p for name, p in decoder.named_parameters() if name.endswith("affine.weight") == affine]
            adam = lazy_adam(rate, betas, PATH_EVERY) if settings.path_length else {"lr": rate, "betas": betas}
            groups.append({"params": [p for p in chosen if p in trained], **adam, **clip})
        return [x for x in groups if x["params"]] + self.objective.groups()

    def learning_rate(self, progress: Progress) -> float:
        return 1.0 if self.paper_schedule else super().learning_rate(progress)

    def losses(self, progress: Progress) -> dict[str, Tensor]:
        return self.objective(self.decoder, self.sources.batch(progress, self.anchors))

    def after_step(self, progress: Progress) -> None:
        update_ema(self.average, self.decoder, progress.step, EMA_DECAY, 0 if self.paper_schedule else EMA_RAMP)

    def preview(self) -> Image.Image:
        """Samples and their portraits. The user's photos are never written out."""
        portraits = self.average(self.shown.z_plus, self.shown.structure, space=self.shown.space)
        return contact_sheet([self.shown.pictures, resized(portraits, self.sources.size)])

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
    base = base_for(chosen)
    chosen = fit_to_base(chosen, base, settings)
    traits = base.decoder.traits
    size = traits.input_size if base.discriminator is None else max(traits.size, traits.input_size)
    artworks = read_exemplars(exemplars, chosen.aligned, size, eyes, chosen.grey)
    chosen = replace(chosen, exemplars=tuple(x.name for x in artworks)).sized_for(len(artworks))
    if "finish" not in settings and preset == "default" and max(x.side for x in artworks) < LEAST_FOR_GRAIN:
        chosen = replace(chosen, finish=min(chosen.finish, 2))
    run = Run(chosen)
    trainer = AdaptTrainer(run, chosen, artworks, base)
    if chosen.keep_tone < 1 or "keep_tone" in settings:
        trainer.average.facts = {**trainer.average.facts, "keep_tone": min(chosen.keep_tone, 1.0)}
    run.fit(trainer, on_step and (lambda now: on_step(StyleProgress(now.step, now.seconds, now.done, trainer.average))))
    return trainer.average
