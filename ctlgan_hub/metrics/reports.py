"""Whole evaluations. Each gives its figures and a contact sheet."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageFilter

from ctlgan_hub.devices import best_device, fast_precision
from ctlgan_hub.faces.align import as_aligned
from ctlgan_hub.faces.read import Source, list_pictures, read_picture
from ctlgan_hub.metrics import sitter
from ctlgan_hub.metrics.base import parsing_iou, reconstruction
from ctlgan_hub.metrics.distribution import distribution_distances, inception_features
from ctlgan_hub.metrics.style import perceptual_measures
from ctlgan_hub.models.vgg import Vgg
from ctlgan_hub.pipelines.portrait import PortraitPipeline
from ctlgan_hub.styles import load_base
from ctlgan_hub.tensors import contact_sheet, to_tensor
from ctlgan_hub.trainers.exemplars import read_exemplars, views

LIKENESS_FACES = 200
PENCIL_FILTER = "pencil-filter"

Report = tuple[dict[str, Any], Image.Image]


def _crops(files: Sequence[Source]) -> list[Image.Image]:
    return [as_aligned(read_picture(file)).crop for file in files]


def pencil_filter(photo: Image.Image) -> Image.Image:
    """The dodge blend of photo editors: the baseline that learns nothing."""
    grey = photo.convert("L")
    ratio = np.asarray(grey) / np.maximum(np.asarray(grey.filter(ImageFilter.GaussianBlur(6))), 1)
    return Image.fromarray((255 * np.minimum(ratio, 1)).astype(np.uint8)).convert("RGB")


def evaluate_style(
    style: str, photos: str, exemplars: Sequence[str], real: str | None, count: int, aligned: bool, vgg: str
) -> Report:
    """`photos` are aligned faces. `real` holds other artworks in the style, for FID and KID."""
    device, faces = best_device(), _crops(list_pictures(photos)[:count])
    art, valid = (x.chunk(2)[0] for x in views(read_exemplars(exemplars, aligned), device))
    if style == PENCIL_FILTER:
        portraits = [pencil_filter(face) for face in faces]
    else:
        portraits = PortraitPipeline.from_style(style)(faces, aligned=True).images
    before, after = to_tensor(faces), to_tensor(portraits)
    figures: dict[str, Any] = {"photos": len(faces)}
    if real:
        references = inception_features(to_tensor(_crops(list_pictures(real))), device)
        figures |= distribution_distances(references, inception_features(after, device))
    figures |= perceptual_measures(Vgg(vgg).to(device), before, after, art, valid)
    figures["likeness"] = sitter.likeness(*(sitter.face_embeddings(x[:LIKENESS_FACES]) for x in (faces, portraits)))
    figures |= sitter.tone(faces, portraits)
    rows = [x[start : start + 10] for start in range(0, min(len(faces), 30), 10) for x in (before, after)]
    return figures, contact_sheet([art, *rows])


@torch.no_grad()
def evaluate_base(base: str, photos: str, masks: str | None, real: str | None, count: int, vgg: str) -> Report:
    """`masks` are the photos' CelebAMask-HQ labels. Samples are compared with `count` of the `real` faces."""
    device, files = best_device(), list_pictures(photos)[:count]
    encoder, decoder = (model.to(device) for model in load_base(base))
    faces = to_tensor(_crops(files))
    z = torch.randn(len(faces), decoder.config.latent_size, generator=torch.Generator().manual_seed(0)).to(device)
    with fast_precision(device):
        figures: dict[str, Any] = {"photos": len(faces), **reconstruction(encoder, decoder, Vgg(vgg).to(device), faces)}
        if masks:
            labels = [Path(masks, Path(str(file)).stem + ".png") for file in files]
            figures |= {
                "iou": parsing_iou(encoder, faces, labels),
                "grey_iou": parsing_iou(encoder, faces, labels, True),
            }
        samples = torch.cat(
            [decoder(x, noise=decoder.make_noise(i)).clamp(-1, 1).cpu() for i, x in enumerate(z.split(1))]
        )
        z_plus, structure = encoder(faces[:10].to(device))
        rows = [faces[:10], decoder(z_plus, structure), decoder(z_plus), *samples[:30].split(10)]
    if real:
        others = list_pictures(real)
        references = to_tensor(_crops(others[:: max(len(others) // count, 1)][:count]))
        figures["samples"] = distribution_distances(*(inception_features(x, device) for x in (references, samples)))
    return figures, contact_sheet(rows)
