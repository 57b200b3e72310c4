"""Generators and discriminators in the layout of rosinality/stylegan2-pytorch."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from ctlgan_hub.errors import ModelError
from ctlgan_hub.hub.checks import check_sizes
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.ctlgan.discriminator import Discriminator
from ctlgan_hub.models.filters import blur_kernel
from ctlgan_hub.models.hub import HubModel


def decoder_from_rosinality(state: Mapping[str, Tensor]) -> Decoder:
    """Build the decoder that a generator's state dict describes, with its weights. Stored noise is left behind."""
    count, depth = _count(state, "to_rgbs.", ".conv.weight"), _count(state, "style.", ".weight")
    convs = {"blocks.0.conv": "conv1"}
    rgbs = {"blocks.0.rgb": "to_rgb1"}
    for i in range(count):
        convs |= {f"blocks.{i + 1}.up": f"convs.{2 * i}", f"blocks.{i + 1}.conv": f"convs.{2 * i + 1}"}
        rgbs[f"blocks.{i + 1}.rgb"] = f"to_rgbs.{i}"

    with _reading("generator", state) as left:
        weights = {"constant": left.pop("input.input")}
        for kind in ("weight", "bias"):
            weights |= {f"mapping.layers.{i}.{kind}": left.pop(f"style.{i + 1}.{kind}") for i in range(depth)}
            for ours, theirs in (convs | rgbs).items():
                weights[f"{ours}.affine.{kind}"] = left.pop(f"{theirs}.conv.modulation.{kind}")
        for ours, theirs in convs.items():
            weights[f"{ours}.weight"] = left.pop(f"{theirs}.conv.weight")[0]
            weights[f"{ours}.bias"] = left.pop(f"{theirs}.activate.bias")
            weights[f"{ours}.noise_strength"] = left.pop(f"{theirs}.noise.weight")
        for ours, theirs in rgbs.items():
            weights[f"{ours}.weight"] = left.pop(f"{theirs}.conv.weight")[0].flatten(1)
            weights[f"{ours}.bias"] = left.pop(f"{theirs}.bias").flatten()
        return _build(
            Decoder,
            weights,
            resolution=4 << count,
            widths=[len(weights[f"blocks.{i}.conv.bias"]) for i in range(count + 1)],
            latent_size=len(state["style.1.bias"]),
            mapping_depth=depth,
            mapping_rate=0.01,
            first_rgb=4,
            shared_noise=True,
        )


def discriminator_from_rosinality(state: Mapping[str, Tensor]) -> Discriminator:
    """Build the discriminator that a state dict describes, with its weights."""
    count = _count(state, "convs.", ".skip.1.weight")
    layers = {  # the layers that hold each one's weight and its bias
        "from_rgb": ("convs.0.0", "convs.0.1"),
        "last": ("final_conv.0", "final_conv.1"),
        "hidden": ("final_linear.0", "final_linear.0"),
        "output": ("final_linear.1", "final_linear.1"),
    }
    with _reading("discriminator", state) as left:
        weights = {f"blocks.{i}.skip.weight": left.pop(f"convs.{i + 1}.skip.1.weight") for i in range(count)}
        for i in range(count):
            layers[f"blocks.{i}.conv"] = (f"convs.{i + 1}.conv1.0", f"convs.{i + 1}.conv1.1")
            layers[f"blocks.{i}.down"] = (f"convs.{i + 1}.conv2.1", f"convs.{i + 1}.conv2.2")
        for ours, (weight, bias) in layers.items():
            weights |= {f"{ours}.weight": left.pop(f"{weight}.weight"), f"{ours}.bias": left.pop(f"{bias}.bias")}
        names = [*(f"blocks.{i}.down" for i in reversed(range(count))), "from_rgb"]
        return _build(Discriminator, weights, resolution=4 << count, widths=[len(weights[f"{x}.bias"]) for x in names])


def _count(state: Mapping[str, Tensor], prefix: str, suffix: str) -> int:
    return sum(name.startswith(prefix) and name.endswith(suffix) for name in state)


@contextmanager
def _reading(kind: str, state: Mapping[str, Tensor]) -> Iterator[dict[str, Tensor]]:
    """The weights, for the block to take. One that is missing or left over means another architecture."""
    left = {name: x for name, x in state.items() if not name.startswith("noises.") and not name.endswith(".kernel")}
    try:
        yield left
        if left:
            raise ValueError(f"StyleGAN2 has no {min(left)}")
        for name, x in state.items():
            if name.endswith(".kernel") and not (x.shape == (4, 4) and blur_kernel().allclose(x.float() / x.sum())):
                raise ValueError(f"{name} is not the [1, 3, 3, 1] filter")
    except ModelError:
        raise
    except (LookupError, RuntimeError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())[:200]
        raise ModelError(f"its {kind} is not in rosinality's layout: {cause}") from error


def _build[Model: HubModel](kind: type[Model], weights: Mapping[str, Tensor], **config: Any) -> Model:
    check_sizes(config)
    if not all(x.isfinite().all() for x in weights.values()):
        raise ModelError("its weights are not finite")
    with torch.random.fork_rng(devices=[]):
        model = kind(**config)
    model.load_state_dict(weights)
    return model.eval()
