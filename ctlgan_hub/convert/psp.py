"""Encoders in the layout of pSp (Richardson et al. 2021), as in DualStyleGAN's Z+ checkpoint and in e4e's."""

import re
from collections.abc import Mapping

import torch
from torch import Tensor

from ctlgan_hub.errors import ModelError
from ctlgan_hub.models.ctlgan.encoder import Encoder, Space
from ctlgan_hub.models.ctlgan.irse import read_stages

_NAMES = {
    r"^(input_layer|body)\.": r"backbone.stages.\1.",
    r"^latlayer2\.": "backbone.laterals.0.",
    r"^latlayer1\.": "backbone.laterals.1.",
    r"^styles\.(\d+)\.convs\.": r"sub_encoder.tokens.funnels.\1.",
    r"^styles\.(\d+)\.linear\.": r"sub_encoder.mixer.\1.",
}
_TYPES: dict[str, tuple[str, Space]] = {"GradualStyleEncoder": ("psp", "z"), "Encoder4Editing": ("e4e", "w")}


def _our_name(name: str) -> str:
    for theirs, ours in _NAMES.items():
        name = re.sub(theirs, ours, name)
    return name


def encoder_from_psp(
    state: Mapping[str, Tensor], latent_avg: Tensor | None, space: Space | None = None, encoder_type: str | None = None
) -> Encoder:
    """Build the encoder that a checkpoint's `encoder.*` tensors describe, given without that prefix.

    `latent_avg`, one vector or one for each layer, is added to its output. The tensors tell neither Z+ from W+
    nor pSp from e4e, which is named by the `encoder_type` of the checkpoint's options.
    """
    if (kind := str(encoder_type or "GradualStyleEncoder")) not in _TYPES:
        raise ModelError(f"its encoder is a {kind[:60]!r}, and only {' and '.join(_TYPES)} are converted")
    mixer, usual_space = _TYPES[kind]
    try:
        widths, depths = read_stages(state)
        count = sum(name.startswith("styles.") and name.endswith(".linear.bias") for name in state)
        size = len(state["styles.0.linear.bias"])
        with torch.device("meta"):
            encoder = Encoder.paper(mixer, count, size, space=space or usual_space, widths=widths, stage_depth=depths)
        average = torch.zeros(size) if latent_avg is None else latent_avg
        weights = {_our_name(name): tensor for name, tensor in state.items()}
        weights["sub_encoder.average"] = average.expand(count, size)
        encoder.to_empty(device="cpu").load_state_dict(weights)
    except (KeyError, RuntimeError, ValueError) as error:
        raise ModelError(f"its encoder is not pSp's feature pyramid: {' '.join(str(error).split())[:200]}") from error
    return encoder.eval()
