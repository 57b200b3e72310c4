"""A style before its first step."""

from collections.abc import Callable

import torch
from torch import Tensor

from ctlgan_hub import pretrained
from ctlgan_hub.hub.cards import inherited
from ctlgan_hub.losses.strokes import parts_of, rows
from ctlgan_hub.models.ctlgan.decoder import STRUCTURE_BLOCK, Decoder
from ctlgan_hub.models.features.weights import read_tensors
from ctlgan_hub.models.filters import resized
from ctlgan_hub.trainers.adaptation.recipes import AdaptSettings
from ctlgan_hub.trainers.adaptation.sources import Sitters

STARTS = ("charcoal", "fauve", "rembrandt", "van-gogh")  # with no pattern that would linger
FIRST_NOISE = 0.05
_RIDGE = 0.1  # of the mean variance of the features


@torch.no_grad()
def new_style(base: Decoder, settings: AdaptSettings, mean_w: Tensor) -> Decoder:
    """A copy of the base, ready to train. Only a structure code brings an adapter."""
    widths = base.config.widths
    added = {"adapter_width": widths[STRUCTURE_BLOCK] // 2 if base.traits.has_structure else 0}
    if settings.finish:
        added |= {"finish_width": widths[-1], "finish_scale": settings.finish}
    decoder = Decoder.from_config(base.config, **added).to(mean_w.device)
    decoder.load_state_dict(decoder.state_dict() | base.state_dict())
    decoder.facts = inherited(base.facts)
    if decoder.adapter is not None:
        decoder.adapter.scene_latent.copy_(mean_w)
    for name, parameter in decoder.blocks[STRUCTURE_BLOCK + 1 :].named_parameters():
        # A lite base has no use for noise, and at a strength of zero its gradient averages out.
        if base.traits.lite and name.endswith("noise_strength"):
            parameter += FIRST_NOISE * torch.randn_like(parameter)
    return decoder


@torch.no_grad()
def make_grey(decoder: Decoder) -> None:
    """Give the three channels the same weights."""
    for name, parameter in decoder.named_parameters():
        if name.endswith(("rgb.weight", "rgb.bias", "finish.colour")):
            parameter.copy_(parameter.mean(0))


@torch.no_grad()
def set_palette(decoder: Decoder, sitters: Sitters, wanted: Tensor) -> None:
    """Refit the 64 px colours by least squares, so that the mean of each of the `PARTS` is its row of `wanted`."""
    assert sitters.structure is not None and sitters.background is not None and decoder.adapter is not None
    layer, side = decoder.blocks[STRUCTURE_BLOCK + 1].rgb, sitters.regions.shape[2]
    assert layer is not None
    painted, maps = decoder.underpaint(sitters.structure.float(), sitters.background)
    colours, features = (rows(resized(x, side)) for x in (painted, maps[1]))
    parts = rows(parts_of(sitters.regions))
    change = parts @ (wanted - parts.T @ colours / (parts.sum(0)[:, None] + 1e-3))
    inputs = features * layer.affine(decoder.adapter.scene_latent[None]) / features.shape[1] ** 0.5
    centred = inputs - inputs.mean(0)
    moments = centred.T @ centred
    ridge = _RIDGE * moments.diagonal().mean() * torch.eye(len(moments), device=moments.device)
    weights = torch.linalg.solve((moments + ridge).cpu(), (centred.T @ change).cpu()).to(change)
    layer.weight.add_(weights.T)
    layer.bias.add_(change.mean(0) - inputs.mean(0) @ weights)


@torch.no_grad()
def warm_start(decoder: Decoder, start: str, fit: Callable[[], float]) -> str:
    """Take the weights of a built-in style, and return its name.

    For the `nearest`, each of the `STARTS` is tried. `fit` sets the palette, and says how far the exemplars still are.
    """

    def tried(name: str) -> float:
        decoder.load_state_dict(read_tensors(pretrained.style_weights(name)), strict=False)  # one may have no finish
        return fit()

    tried(name := min(STARTS, key=tried) if start == "nearest" else start)
    return name
