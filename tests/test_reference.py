"""At paper size, the decoder computes what rosinality/stylegan2-pytorch computes."""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from ctlgan_hub.convert.stylegan2 import decoder_from_rosinality

FIXTURES = Path(__file__).parent / "fixtures"


def draw(name, shape, mean=0, std=1, values=None):
    if values is None:
        values = mean + std * np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
    return torch.tensor(np.reshape(values, shape), dtype=torch.float32)


@pytest.mark.parametrize("rows", [slice(0, 2), slice(1, 2)], ids=["batch", "single"])
@torch.no_grad()
def test_decoder_matches_the_public_generator(rows):
    layout = json.loads((FIXTURES / "stylegan2_256.json").read_text())
    state = {name[6:]: draw(name, **entry) for name, entry in layout.items() if name.startswith("g_ema/")}
    expected = np.load(FIXTURES / "stylegan2_256.npz")
    decoder = decoder_from_rosinality(state)
    z_plus = draw("z", [2, 14, 512])[rows]

    picture = decoder(z_plus, noise=[state[f"noises.noise_{i}"] for i in range(13)])

    results = {
        "w_plus": decoder.to_w_plus(z_plus),
        "image_pooled": F.avg_pool2d(picture, 8),
        "image_centre": picture[:, :, 112:144, 112:144],
    }
    for name, result in results.items():
        np.testing.assert_allclose(result, expected[name][rows], atol=1e-3, rtol=0)
