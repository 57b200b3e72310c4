"""The generator that the second phase of APDrawing starts from."""

from typing import Any

import torch

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.hub.cards import inherited
from ctlgan_hub.models.ctlgan.decoder import STRUCTURE_BLOCK
from ctlgan_hub.models.drawing.generator import DrawingGenerator
from ctlgan_hub.models.drawing.style_bank import StyleBank
from ctlgan_hub.styles.load import load_base
from ctlgan_hub.trainers.drawing.recipes import DrawingSettings
from ctlgan_hub.trainers.settings import as_flag

FIRST_NOISE = 0.05
LATENT_SAMPLES = 256


def starting_generator(settings: DrawingSettings, bank: StyleBank) -> DrawingGenerator:
    """The `--generator` to go on with, or a new one."""
    fingerprint = bank.fingerprint()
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
    config.update(code_size=bank.centres.shape[0 if settings.use_bank else 1], bank_fingerprint=fingerprint)
    if settings.from_base:
        return _from_base(settings, **config)
    return DrawingGenerator(widths=settings.widths, **config)


def _from_base(settings: DrawingSettings, **config: Any) -> DrawingGenerator:
    """A generator that reads photos with a base's encoder and, at first, paints them back as its decoder does."""
    encoder, decoder = load_base(settings.base)
    if not encoder.can_parse:
        raise CtlganError(f"--base {settings.base} is not built like lite, which --from-base needs")
    widths, latent_size = decoder.config.widths[STRUCTURE_BLOCK:], decoder.config.latent_size
    generator = DrawingGenerator(
        widths=widths, latent_size=latent_size, encoder_fingerprint=encoder.fingerprint(), **config
    )
    generator.pair_with(encoder)
    generator.rgb.load_state_dict(decoder.blocks[STRUCTURE_BLOCK].rgb.state_dict())  # type: ignore[union-attr]
    with torch.no_grad():
        for level, block in zip(generator.doublings, decoder.blocks[STRUCTURE_BLOCK + 1 :], strict=True):
            level.load_state_dict(block.state_dict())
            for layer in (level.up, level.conv):
                layer.noise_strength += FIRST_NOISE * torch.randn_like(layer.noise_strength)
        last: Any = generator.mapping[-1]
        last.bias.copy_(decoder.mapping(torch.randn(LATENT_SAMPLES, latent_size)).mean(0) / last.rate)
    return generator
