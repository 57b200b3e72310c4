"""Generators in the layout of rosinality/stylegan2-pytorch."""

from collections.abc import Mapping

from torch import Tensor

from ctlgan_hub.models.decoder import Decoder


def decoder_from_rosinality(state: Mapping[str, Tensor]) -> Decoder:
    """Build the decoder that a generator's state dict describes, with its weights."""
    count = sum(name.startswith("to_rgbs.") and name.endswith(".conv.weight") for name in state)
    convs = {"blocks.0.conv": "conv1"}
    rgbs = {"blocks.0.rgb": "to_rgb1"}
    for i in range(count):
        convs |= {f"blocks.{i + 1}.up": f"convs.{2 * i}", f"blocks.{i + 1}.conv": f"convs.{2 * i + 1}"}
        rgbs[f"blocks.{i + 1}.rgb"] = f"to_rgbs.{i}"
    depth = sum(name.startswith("style.") and name.endswith(".weight") for name in state)

    weights = {"constant": state["input.input"]}
    for kind in ("weight", "bias"):
        weights |= {f"mapping.layers.{i}.{kind}": state[f"style.{i + 1}.{kind}"] for i in range(depth)}
        for ours, theirs in (convs | rgbs).items():
            weights[f"{ours}.affine.{kind}"] = state[f"{theirs}.conv.modulation.{kind}"]
    for ours, theirs in convs.items():
        bias = state[f"{theirs}.activate.bias"]
        weights[f"{ours}.weight"] = state[f"{theirs}.conv.weight"][0]
        weights[f"{ours}.bias"] = bias
        weights[f"{ours}.noise_strength"] = state[f"{theirs}.noise.weight"].expand_as(bias)
    for ours, theirs in rgbs.items():
        weights[f"{ours}.weight"] = state[f"{theirs}.conv.weight"][0, :, :, 0, 0]
        weights[f"{ours}.bias"] = state[f"{theirs}.bias"].flatten()

    decoder = Decoder(
        resolution=4 << count,
        widths=[len(weights[f"blocks.{i}.conv.bias"]) for i in range(count + 1)],
        latent_size=len(state["style.1.bias"]),
        mapping_depth=depth,
        mapping_rate=0.01,
        first_rgb=4,
    )
    decoder.load_state_dict(weights)
    return decoder.eval()
