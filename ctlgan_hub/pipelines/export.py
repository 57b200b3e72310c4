"""A style as one ONNX graph. Importing this needs the `onnx` extra."""

import copy
import os
from pathlib import Path

import torch
from onnxscript import ir
from torch import Tensor, nn

from ctlgan_hub.devices import full_precision
from ctlgan_hub.errors import CtlganError, ModelError
from ctlgan_hub.files import staged_file
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.pipelines.codes import encode_view
from ctlgan_hub.pipelines.framing import SMALLEST_SIZE
from ctlgan_hub.pipelines.look import Look
from ctlgan_hub.pipelines.render import render_view
from ctlgan_hub.pipelines.reshaping import reshaped_views
from ctlgan_hub.pipelines.views import aligned_view, input_side
from ctlgan_hub.styles.load import Style, load_style

OPSET = 18
LARGEST_SIZE = 1024  # a larger portrait decides from its own pixels whether to paint a third pass, which a graph cannot


class Portrait(nn.Module):
    """What `PortraitPipeline` does to one aligned face."""

    def __init__(self, decoder: Decoder, size: int, seed: int, keep_tone: float | None) -> None:
        super().__init__()
        if decoder.encoder is None:
            raise ModelError("this style cannot be exported: it has no encoder, so each photo needs an optimisation")
        self.encoder, self.decoder, self.size = decoder.encoder, decoder, size
        self.reshaping = Look().reshaping(decoder)
        self.look = Look(seed=seed, keep_tone=keep_tone, shape=Look().warp(decoder) is not None)

    def forward(self, face: Tensor, strength: Tensor) -> Tensor:
        """From uint8 [side, side, 3] and a scalar, to uint8 [size, size, 3]."""
        view, strength = aligned_view(face[None], self.size, self.decoder.traits), strength.clamp(0, 1)
        if self.reshaping:
            [view] = reshaped_views([view], self.reshaping, strength, face.device)
        return render_view(encode_view(view, self.decoder), self.decoder, self.look, strength)[0][0]


def export_onnx(
    style: Style,
    file: str | os.PathLike[str],
    *,
    base: Style | None = None,
    seed: int = 0,
    size: int | None = None,
    keep_tone: float | None = None,
) -> None:
    """Write a style, weights included, with the inputs `face` and `strength` and the output `portrait`."""
    if size is not None and not SMALLEST_SIZE <= size <= LARGEST_SIZE:
        raise CtlganError(f"an exported portrait's size must be from {SMALLEST_SIZE} to {LARGEST_SIZE} px, not {size}")
    decoder = load_style(style, base)
    model = (
        copy.deepcopy(Portrait(decoder, size or decoder.traits.size, seed, keep_tone))
        .cpu()
        .eval()
        .requires_grad_(False)
    )
    side = input_side(model.size, decoder.traits)
    example = torch.zeros(side, side, 3, dtype=torch.uint8), torch.ones(())
    # Without gradients, the layers take their in-place paths for large maps on a CPU.
    with staged_file(Path(file)) as scratch, full_precision(), torch.enable_grad():
        model(*example)  # the noise and the shared networks are cached, and must be real tensors when they are
        program = torch.onnx.export(
            model, example, output_names=["portrait"], opset_version=OPSET, dynamo=True, verbose=False
        )
        assert program is not None
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()  # stack traces, which hold this machine's paths
        facts = {name: str(decoder.facts[name]) for name in ("about", "credit") if name in decoder.facts}
        program.model.metadata_props.update(facts, seed=str(seed))
        ir.save(program.model, scratch, format="protobuf")
