"""A second opinion on a face, from the built-in encoder's parser, which has seen imitations of artworks too."""

import numpy as np
import torch
import torch.nn.functional as F

from ctlgan_hub.devices import fast_precision
from ctlgan_hub.faces.align import align
from ctlgan_hub.faces.exposure import lifted_if_dim
from ctlgan_hub.faces.parsing import area
from ctlgan_hub.models.built_in import encoder_for
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.pictures.read import Picture
from ctlgan_hub.pictures.tensors import to_tensor

_SIDE = 192
_REACH = 3  # cells of the parsing by which a landmark may miss its feature
_EYE = (Region.EYES, Region.GLASSES)
_FEATURES = (_EYE, _EYE, (Region.NOSE,), (Region.MOUTH, Region.LIPS))


@torch.no_grad()
def agreement(picture: Picture, landmarks: np.ndarray) -> float:
    """From 0 to 1: how surely there are two eyes, a nose and a mouth where the landmarks say. Under a mask, a half."""
    face = align(picture, landmarks, _SIDE)
    crop = lifted_if_dim(to_tensor([face.crop]))
    with fast_precision(crop.device):
        encoder = encoder_for(crop)
        regions = encoder.parse(encoder.extract(crop)[1]).softmax(1)
    nearby = F.max_pool2d(torch.cat([area(regions, *x) for x in _FEATURES], 1), 2 * _REACH + 1, 1, _REACH)[0]
    places = np.c_[[*landmarks[:3], landmarks[3:].mean(0)], np.ones(4)] @ np.linalg.inv(face.transform)[:2].T
    x, y = (places * nearby.shape[1] / _SIDE).clip(0, nearby.shape[1] - 1).astype(int).T.tolist()
    return float(nearby[range(4), y, x].mean())
