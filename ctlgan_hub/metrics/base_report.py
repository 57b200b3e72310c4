"""The evaluation of a base."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ctlgan_hub.devices import best_device, fast_precision
from ctlgan_hub.faces.read import Source, list_pictures
from ctlgan_hub.metrics.base import parsing_iou, reconstruction
from ctlgan_hub.metrics.distribution import distribution_distances, inception_features
from ctlgan_hub.metrics.reports import Report
from ctlgan_hub.models.vgg import Vgg
from ctlgan_hub.styles import load_base
from ctlgan_hub.tensors import contact_sheet, to_tensor
from ctlgan_hub.trainers.data import read_square


def _read(files: Sequence[Source]) -> Tensor:
    return to_tensor([read_square(file) for file in files])


@torch.no_grad()
def evaluate_base(base: str, photos: str, masks: str | None, real: str | None, count: int, vgg: str) -> Report:
    """`masks` are the photos' CelebAMask-HQ labels. Samples are compared with `count` of the `real` faces."""
    device, files = best_device(), list_pictures(photos)[:count]
    encoder, decoder = (model.to(device) for model in load_base(base))
    faces = _read(files)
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
        references = _read(others[:: max(len(others) // count, 1)][:count])
        figures["samples"] = distribution_distances(*(inception_features(x, device) for x in (references, samples)))
    return figures, contact_sheet(rows)
