"""The paper's encoder: its models, its training and its evaluation."""

import json

import numpy as np
import torch
from test_reference import FIXTURES, draw

from ctlgan_hub import Encoder, pretrained
from ctlgan_hub.convert.psp import encoder_from_psp


@torch.no_grad()
def test_a_converted_encoder_matches_the_public_one():
    layout, prefix = json.loads((FIXTURES / "psp_zplus_1024.json").read_text()), "state_dict/encoder."
    state = {name[len(prefix) :]: draw(name, **entry) for name, entry in layout.items() if name.startswith(prefix)}
    encoder = encoder_from_psp(state, draw("latent_avg", **layout["latent_avg"]))

    z_plus, structure = encoder(draw("images", [1, 3, 256, 256], 0, 0.5))

    np.testing.assert_allclose(z_plus, np.load(FIXTURES / "psp_zplus_1024.npz")["z_plus"], atol=1e-3, rtol=0)
    assert (structure, encoder.has_structure, encoder.can_parse, encoder.config.space) == (None, False, False, "z")


def test_the_built_in_encoder_keeps_its_fingerprint():
    encoder = Encoder.from_pretrained(pretrained.BASE / "encoder")
    assert encoder.fingerprint() == "502070a120110c44"
    assert (encoder.has_structure, encoder.can_parse, encoder.config.space) == (True, True, "z")
