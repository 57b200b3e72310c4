"""Adaptation learns: portraits of faces that it never saw come nearer the exemplar, and still show their sitters."""

from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from PIL import ImageOps

from ctlgan_hub import adapt, open_base, read_picture
from ctlgan_hub.losses.likeness import detail_loss
from ctlgan_hub.losses.texture import gram_loss, grams
from ctlgan_hub.models.features.vgg import Vgg
from ctlgan_hub.pictures.tensors import to_tensor


@pytest.fixture(scope="module")
def base(tiny_base, astronaut, hopper, tmp_path_factory):
    """The tiny base, taught to paint a picture back from its structure code."""
    torch.manual_seed(0)
    opened, folder = open_base(tiny_base), tmp_path_factory.mktemp("fitted")
    decoder, encoder = opened.decoder, opened.encoder
    pictures = to_tensor([x.resize((64, 64)) for x in (astronaut, hopper, astronaut.rotate(90), hopper.rotate(180))])
    with torch.no_grad():
        encoder.pixels.weight.copy_(torch.eye(8, 3)[:, :, None, None] / 32)  # three channels hold each cell's colour
        codes = encoder(pictures)
    decoder.register_to_config(encoder_fingerprint=None)
    decoder.pair_with(encoder)
    optimiser = torch.optim.Adam(decoder.requires_grad_().fine_parameters(), 0.05)
    for _ in range(60):
        optimiser.zero_grad()
        F.l1_loss(decoder(*codes), pictures).backward()
        optimiser.step()
    opened.save_pretrained(folder)
    return folder


def test_the_style_distance_falls_and_the_sitter_stays(base, vgg_file, faces_folder, astronaut, hopper):
    faces = [read_picture(file) for file in sorted(Path(faces_folder).iterdir())]
    painting = ImageOps.colorize(ImageOps.posterize(astronaut.resize((256, 256)).convert("L"), 2), "navy", "lime")
    photos, vgg = to_tensor(faces), Vgg(vgg_file)
    wanted, everywhere = [grams(x) for x in vgg(to_tensor([painting]), 4)], torch.ones(1, 1, 256, 256)

    @torch.no_grad()
    def measure(decoder):
        """The style distance, and each portrait's distance from each photo."""
        portraits = decoder(*decoder.encoder(photos), noise=decoder.make_noise(0)).clamp(-1, 1)
        unlike = [
            [detail_loss(photo, portrait, everywhere) for photo in photos.split(1)] for portrait in portraits.split(1)
        ]
        return gram_loss([grams(x) for x in vgg(portraits, 4)], wanted), torch.tensor(unlike)

    distance, _ = measure(open_base(base).decoder)
    style = adapt(painting, base=base, vgg=vgg_file, aligned=True, steps=30, progress=False)
    new_distance, new_unlike = measure(style)

    assert new_distance < 0.5 * distance
    assert new_unlike.argmin(1).tolist() == [0, 1, 2, 3]
    assert new_unlike.diagonal().mean() < new_unlike.mean() - 0.15
