"""Landmarks of real faces, and faces with proportions that no one has."""

import math

import numpy as np
import torch
from PIL import Image

from ctlgan_hub.faces.landmarks import find_points
from ctlgan_hub.faces.shapes import PARTS
from ctlgan_hub.pictures.geometry import SAME
from ctlgan_hub.pictures.tensors import to_tensor
from ctlgan_hub.pipelines.reshaping import Reshaping, reshaped_views
from ctlgan_hub.pipelines.views import View
from ctlgan_hub.trainers.data import read_square
from ctlgan_hub.trainers.landmarks.data import LABELS

DOLL = {"eye_width": 1.35, "eye_height": 1.6, "mouth_width": 0.7, "chin_length": 0.75, "jaw_width": 0.88}


def changes(shape):
    return [math.log(shape.get(part, 1)) for part in PARTS]


def label(folder):
    """As label_landmarks.py does, but with the built-in landmarker."""
    files = sorted(folder.iterdir())
    points = find_points(to_tensor([*map(read_square, files)]))[0]
    np.savez(folder / LABELS, names=[x.name for x in files], points=points.numpy())
    return str(folder)


def with_shape(face, shape):
    """An aligned face, as a picture, reshaped."""
    pixels = torch.frombuffer(bytearray(face.tobytes()), dtype=torch.uint8).view(1, face.height, face.width, 3)
    view = View("face", pixels, face.size, (face.size,), pixels, SAME)
    [moved] = reshaped_views([view], Reshaping(changes(shape), 0), 1, torch.device("cpu"))
    return Image.fromarray(moved.pixels[0].numpy())
