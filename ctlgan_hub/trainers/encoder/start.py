"""What the training of the paper's encoder starts from: ArcFace's weights, and a new encoder or the base's own."""

from pathlib import Path
from typing import cast

import torch

from ctlgan_hub.errors import CtlganError, ModelError
from ctlgan_hub.hub.checkpoints import read_checkpoint
from ctlgan_hub.models.ctlgan import irse
from ctlgan_hub.models.ctlgan.decoder import STRUCTURE_BLOCK, Decoder
from ctlgan_hub.models.ctlgan.encoder import Encoder, Space
from ctlgan_hub.models.features.arcface import ARCFACE_FILE, ARCFACE_REPO, ArcFace
from ctlgan_hub.trainers.encoder.recipes import EncoderSettings

_LATENT_SAMPLES = 10_000
_FEATURE_SAMPLES = 32


def read_arcface(file: str) -> ArcFace:
    """Open the public file's layout. Only tensors are unpickled, so none of its code runs."""
    if not Path(file).is_file():
        fetch = f"hf download {ARCFACE_REPO} {ARCFACE_FILE} --local-dir ."
        raise ModelError(f"the ArcFace weights {file} are missing: run `{fetch}`, or name them with --arcface")
    state = read_checkpoint(file)
    try:
        return ArcFace(state)
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise ModelError(f"--arcface {file} does not hold the tensors of an IR-SE ArcFace") from error


def starting_encoder(settings: EncoderSettings, decoder: Decoder, arcface: ArcFace | None) -> Encoder:
    """An encoder on pSp's pyramid that fits `decoder`, with a structure code if one is to be learned."""
    settings.refuse("fresh", "masks", "extras")
    encoder = _kept(settings, decoder.encoder) if settings.architecture == "keep" else _new(settings, decoder, arcface)
    if "structure" in settings.learn and not encoder.has_structure:
        return _with_structure(encoder, decoder)
    return encoder


def _kept(settings: EncoderSettings, encoder: Encoder | None) -> Encoder:
    settings.refuse("space", "depth")
    if encoder is None or encoder.config.architecture == "lite":
        raise CtlganError(f"--base {settings.base} has no encoder on pSp's pyramid to keep; --preset paper makes one")
    return encoder


@torch.no_grad()
def _new(settings: EncoderSettings, decoder: Decoder, arcface: ArcFace | None) -> Encoder:
    """As in pSp, the backbone starts as ArcFace's, and W+ as a difference from the average w."""
    if "latents" not in settings.learn:
        raise CtlganError("a new encoder must --learn latents; --architecture keep takes the base's own")
    widths, depths = (irse.WIDTHS, irse.DEPTHS) if arcface is None else (arcface.widths, arcface.depths)
    encoder = Encoder.paper(
        settings.architecture,
        decoder.latent_count,
        decoder.config.latent_size,
        space=cast(Space, settings.space),
        depth=settings.depth,
        widths=widths,
        stage_depth=depths,
    )
    if arcface is not None:
        encoder.get_submodule("backbone.stages").load_state_dict(arcface.stages.state_dict())
    if settings.space == "w":
        encoder.get_buffer("sub_encoder.average").copy_(_sample_w(decoder, _LATENT_SAMPLES).mean(0))
    return encoder


@torch.no_grad()
def _with_structure(encoder: Encoder, decoder: Decoder) -> Encoder:
    """The same weights, and a new structure head at the scale of the decoder's 32 px features."""
    grown = Encoder.from_config(encoder.config, structure_size=decoder.config.widths[STRUCTURE_BLOCK])
    grown.load_state_dict(encoder.state_dict(), strict=False)
    grown.facts = encoder.facts
    features = decoder.coarse(_sample_w(decoder, _FEATURE_SAMPLES))[0]
    deviation, mean = torch.std_mean(features, (0, 2, 3), keepdim=True)
    grown.structure_head.mean.copy_(mean[0])
    grown.structure_head.deviation.copy_(deviation[0].clamp(min=1e-3))
    return grown


def _sample_w(decoder: Decoder, count: int) -> torch.Tensor:
    return decoder.to_w_plus(torch.randn(count, decoder.config.latent_size).to(decoder.device))
