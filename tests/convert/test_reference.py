"""At paper size, converted checkpoints compute what the public code computes."""

import json
import tempfile
import zlib

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from ctlgan_hub import open_base
from ctlgan_hub.cli import main
from tests.support import FIXTURES


def draw(name, shape, mean=0, std=1, values=None):
    if values is None:
        values = mean + std * np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
    return torch.tensor(np.reshape(values, shape), dtype=torch.float32)


def rebuild(layout):
    """The checkpoint whose tensors a fixture lists."""
    checkpoint = {}
    for name, entry in layout.items():
        part, _, key = name.rpartition("/")
        (checkpoint.setdefault(part, {}) if part else checkpoint)[key] = draw(name, **entry)
    return checkpoint


def layout_of(fixture):
    return json.loads((FIXTURES / f"{fixture}.json").read_text())


def converted(fixture):
    """A fixture after `ctlgan convert`, its stored noise, and what the public code made of it."""
    checkpoint = rebuild(layout_of(fixture))
    generator = checkpoint.get("g_ema") or checkpoint["state_dict"]
    noise = {int(name.rpartition("_")[2]): x for name, x in generator.items() if "noises." in name}
    with tempfile.TemporaryDirectory() as folder:
        torch.save(checkpoint, f"{folder}/public.pt")
        del checkpoint, generator
        main(["convert", f"{folder}/public.pt", "-o", f"{folder}/base"])
        return open_base(f"{folder}/base"), [noise[i] for i in sorted(noise)], np.load(FIXTURES / f"{fixture}.npz")


def assert_matches(expected, picture, rows=slice(None), **others):
    centre = slice(picture.shape[2] // 2 - 16, picture.shape[2] // 2 + 16)
    results = {"image_pooled": F.adaptive_avg_pool2d(picture, 32), "image_centre": picture[:, :, centre, centre]}
    for name, result in (results | others).items():
        np.testing.assert_allclose(result, expected[name][rows], atol=1e-3, rtol=0)


@pytest.fixture(scope="module")
def stylegan2():
    return converted("stylegan2_256")


@pytest.mark.parametrize("rows", [slice(0, 2), slice(1, 2)], ids=["batch", "single"])
@torch.no_grad()
def test_decoder_matches_the_public_generator(stylegan2, rows):
    base, noise, expected = stylegan2
    z_plus = draw("z", [2, 14, 512])[rows]
    assert_matches(expected, base.decoder(z_plus, noise=noise), rows, w_plus=base.decoder.to_w_plus(z_plus))


@torch.no_grad()
def test_discriminator_matches_the_public_one(stylegan2):
    base, _, expected = stylegan2
    logits = base.discriminator(draw("images", [4, 3, 256, 256], 0, 0.5))
    np.testing.assert_allclose(logits, expected["logits"], atol=1e-4, rtol=0)


@torch.no_grad()
def test_the_z_plus_checkpoint_matches_from_photo_to_1024_px():
    base, noise, expected = converted("psp_zplus_1024")
    z_plus = base.encoder(draw("images", [1, 3, 256, 256], 0, 0.5)).z_plus
    assert_matches(expected, base.decoder(z_plus, noise=noise), z_plus=z_plus)
    assert base.discriminator is None
