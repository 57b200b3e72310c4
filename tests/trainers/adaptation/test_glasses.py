"""Glasses, which the exemplars have and a sitter lacks."""

import numpy as np
import pytest
import torch

from ctlgan_hub import CtlganError, PortraitPipeline, adapt
from ctlgan_hub.faces.masks import parse
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.filters import resized
from ctlgan_hub.pictures.tensors import to_tensor
from ctlgan_hub.trainers.adaptation.exemplars import read_exemplars
from ctlgan_hub.trainers.adaptation.glasses import Glasses


@pytest.mark.parametrize("shift", [(0, 0), (12, 0), (-8, 10)])
def test_they_go_where_the_eyes_are(astronaut, hopper, shift):
    face = to_tensor([read_exemplars([astronaut])[0].face.crop]).roll(shift, (3, 2))
    regions = resized(parse(face, 256), 64)
    worn, new_regions = Glasses(read_exemplars([astronaut, hopper]), torch.device("cpu")).put_on(face, regions)

    eyes, glasses = regions[:, Region.EYES] > 0.5, new_regions[:, Region.GLASSES]
    rows, columns = (x.float().mean() for x in eyes[0].nonzero().T)
    assert torch.stack([rows, columns]).dist((glasses[0] > 0.5).nonzero().float().mean(0)) < 3
    assert not worn.equal(face) and worn[:, :, 180:].equal(face[:, :, 180:])
    assert torch.allclose(new_regions.sum(1), torch.ones(()), atol=1e-2)


def test_exemplars_without_any_are_refused(astronaut, vgg_file):
    with pytest.raises(CtlganError, match="wear glasses"):
        adapt(astronaut, preset="sunglasses", vgg=vgg_file)


@pytest.mark.parametrize("frame", ["portrait", "face", "photo"])
def test_the_rest_of_the_photo_is_left_alone(hopper, vgg_file, tmp_path, frame):
    adapt(hopper, tmp_path / "style", preset="sunglasses", vgg=vgg_file, steps=1, progress=False)
    pipeline = PortraitPipeline.from_style(tmp_path / "style", "cpu")
    photo, portrait = (pipeline(hopper, frame=frame, size=512, strength=x).images[0] for x in (0, 1))
    changed = np.abs(np.asarray(photo, float) - np.asarray(portrait)).max(2) > 24
    assert 0 < changed.mean() < 0.08


def test_a_base_that_cannot_learn_them_is_refused(hopper, vgg_file):
    with pytest.raises(CtlganError, match="--glasses needs a base with"):
        adapt(hopper, preset="sunglasses", vgg=vgg_file, structure=False)
