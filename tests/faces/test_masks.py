import torch

from ctlgan_hub.faces.masks import parse
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.pictures.tensors import to_tensor


def test_a_face_that_overflows_the_picture_is_not_taken_for_background(astronaut):
    with torch.no_grad():
        regions = parse(to_tensor([astronaut.crop((215, 90, 265, 140))]), face_side=180)
    assert regions[:, Region.BACKGROUND].mean() < 0.15
