"""A style as one ONNX graph. Importing this needs the `onnx` extra."""

import copy
import os
from pathlib import Path

import torch
from onnxscript import ir
from torch import Tensor, nn

from ctlgan_hub.errors import ModelError
from ctlgan_hub.faces.align import SIZE
from ctlgan_hub.files import staged_file
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.filters import reshape, resized
from ctlgan_hub.pictures.tensors import from_bytes, to_bytes
from ctlgan_hub.pipelines.look import Look, as_expected
from ctlgan_hub.styles.load import Style, load_style

OPSET = 18


class Portrait(nn.Module):
    """What `PortraitPipeline` does to one aligned face, with no branch on the value of a tensor."""

    def __init__(self, decoder: Decoder, look: Look) -> None:
        super().__init__()
        if decoder.encoder is None:
            raise ModelError("this style cannot be exported: it has no encoder, so each photo needs an optimisation")
        self.encoder, self.decoder = decoder.encoder, decoder
        self.noise = nn.ParameterList(decoder.make_noise(look.seed))
        self.warps = decoder.adapter is not None and bool(decoder.adapter.warp.any())

    def forward(self, face: Tensor, strength: Tensor) -> Tensor:
        """From uint8 [side, side, 3] and a scalar, to uint8 at the decoder's resolution."""
        photo, strength = from_bytes(face[None]), strength.clamp(0, 1)
        z_plus, structure = self.encoder(as_expected(resized(photo, SIZE), self.decoder))
        painted = self.decoder(z_plus, structure, space=self.decoder.space, noise=list(self.noise)).clamp(-1, 1)
        portrait = resized(photo, self.decoder.config.resolution).lerp(painted, strength)
        if self.decoder.adapter is not None and self.warps:
            portrait = reshape(portrait, strength * self.decoder.adapter.warp)
        return to_bytes(portrait)[0]


def export_onnx(style: Style, file: str | os.PathLike[str], *, base: Style | None = None, seed: int = 0) -> None:
    """Write a style, weights included, with the inputs `face` and `strength` and the output `portrait`."""
    decoder = load_style(style, base)
    model = copy.deepcopy(Portrait(decoder, Look(seed=seed))).cpu().eval()
    side = max(decoder.config.resolution, SIZE)
    example = torch.zeros(side, side, 3, dtype=torch.uint8), torch.ones(())
    with staged_file(Path(file)) as scratch:
        with torch.enable_grad():  # without it, the layers take their in-place paths for large maps on a CPU
            program = torch.onnx.export(
                model, example, output_names=["portrait"], opset_version=OPSET, dynamo=True, verbose=False
            )
        assert program is not None
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()  # stack traces, which hold this machine's paths
        facts = {name: str(decoder.facts[name]) for name in ("about", "credit") if name in decoder.facts}
        program.model.metadata_props.update(facts, seed=str(seed))
        ir.save(program.model, scratch, format="protobuf")
