"""Whole evaluations. Each gives its figures and a contact sheet."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from ctlgan_hub.devices import best_device
from ctlgan_hub.metrics import sitter
from ctlgan_hub.metrics.distribution import distribution_distances, inception_features
from ctlgan_hub.metrics.style import perceptual_measures
from ctlgan_hub.models.features.vgg import Vgg
from ctlgan_hub.pictures.read import list_pictures
from ctlgan_hub.pictures.tensors import contact_sheet, to_tensor
from ctlgan_hub.pipelines.portrait import PortraitPipeline
from ctlgan_hub.trainers.adaptation.exemplars import read_exemplars, views
from ctlgan_hub.trainers.data import read_square

LIKENESS_FACES = 200
PENCIL_FILTER = "pencil-filter"

Report = tuple[dict[str, Any], Image.Image]


def pencil_filter(photo: Image.Image) -> Image.Image:
    """The dodge blend of photo editors: the baseline that learns nothing."""
    grey = photo.convert("L")
    ratio = np.asarray(grey) / np.maximum(np.asarray(grey.filter(ImageFilter.GaussianBlur(6))), 1)
    return Image.fromarray((255 * np.minimum(ratio, 1)).astype(np.uint8)).convert("RGB")


def evaluate_style(
    style: str,
    photos: str,
    exemplars: Sequence[str],
    real: str | None,
    count: int,
    aligned: bool,
    vgg: str,
    base: str | None = None,
) -> Report:
    """`photos` are aligned faces. `real` holds other artworks in the style, for FID and KID."""
    device, faces = best_device(), [read_square(file) for file in list_pictures(photos)[:count]]
    art, valid = (x.chunk(2)[0] for x in views(read_exemplars(exemplars, aligned), device))
    if style == PENCIL_FILTER:
        portraits = [pencil_filter(face) for face in faces]
    else:
        portraits = [read_square(x) for x in PortraitPipeline.from_style(style, base=base)(faces, aligned=True).images]
    before, after = to_tensor(faces), to_tensor(portraits)
    figures: dict[str, Any] = {"photos": len(faces)}
    if real:
        references = inception_features(to_tensor([*map(read_square, list_pictures(real))]), device)
        figures |= distribution_distances(references, inception_features(after, device))
    figures |= perceptual_measures(Vgg(vgg).to(device), before, after, art, valid)
    figures["likeness"] = sitter.likeness(*(sitter.face_embeddings(x[:LIKENESS_FACES]) for x in (faces, portraits)))
    figures |= sitter.tone(faces, portraits)
    rows = [x[start : start + 10] for start in range(0, min(len(faces), 30), 10) for x in (before, after)]
    return figures, contact_sheet([art, *rows])
