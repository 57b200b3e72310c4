"""Models saved in format 1 open whole, and give what they gave. `test_styles.py` has the saved style."""

import numpy as np
import pytest
import torch

from ctlgan_hub import Base, DrawingGenerator, DrawingPipeline, StyleBank, load_style
from tests.support import FIXTURES

SAVED = FIXTURES / "saved_v1"  # written by 0.1.0 itself
PICTURE = torch.arange(3 * 256 * 256.0).mul(0.37).sin().view(1, 3, 256, 256)


def base_outputs(base):
    z_plus, structure = base.encoder(PICTURE)
    drawn = base.decoder(z_plus, structure, noise=[torch.ones_like(x) for x in base.decoder.make_noise(0)])
    return {"z_plus": z_plus, "drawn": drawn, "judged": base.discriminator(drawn)}


def drawing_outputs(pipeline):
    small = PICTURE[:, :, :32, :32]
    code = pipeline.bank.code(pipeline.bank.features(small))
    return {"code": code, "drawing": pipeline.generator(small, code, 0)}


@torch.no_grad()
def test_a_base_and_a_drawing_model_of_format_1():
    base, drawing = Base.from_pretrained(FIXTURES / "base_v1"), DrawingPipeline.from_pretrained(FIXTURES / "drawing_v1")
    outputs = base_outputs(base) | drawing_outputs(drawing.to("cpu"))
    for name, stored in np.load(FIXTURES / "others_v1.npz").items():
        np.testing.assert_allclose(outputs[name], stored, atol=2e-3, rtol=1e-3, err_msg=name)


@pytest.mark.parametrize("name", ["style", "style.zip"])
def test_a_style_of_the_first_release_opens_whole(name):
    style, same = load_style(SAVED / name), load_style(FIXTURES / "style_v1")
    assert style.fingerprint() == same.fingerprint() and style.facts == {"about": "Random weights."}
    assert style.encoder.fingerprint() == same.encoder.fingerprint()


@torch.no_grad()
def test_a_drawing_model_of_the_first_release_opens_with_its_encoder():
    parts = StyleBank.from_pretrained(SAVED / "bank.zip"), DrawingGenerator.from_pretrained(SAVED / "generator.zip")
    for pipeline in (DrawingPipeline.from_pretrained(SAVED / "drawing", "cpu"), DrawingPipeline(*parts)):
        outputs = drawing_outputs(pipeline)
        for name, stored in np.load(SAVED / "drawing.npz").items():
            np.testing.assert_allclose(outputs[name], stored, atol=2e-3, rtol=1e-3, err_msg=name)
