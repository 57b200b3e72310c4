"""How well a base reconstructs, parses and samples faces."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ctlgan_hub.faces.regions import from_celeba
from ctlgan_hub.losses.perceptual import lpips
from ctlgan_hub.models.ctlgan.decoder import INPUT_SIZE, Decoder
from ctlgan_hub.models.ctlgan.encoder import Encoder
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.features.vgg import Vgg
from ctlgan_hub.models.filters import resized
from ctlgan_hub.pictures.tensors import luminance


def psnr(pictures: Tensor, others: Tensor) -> Tensor:
    return 10 * (4 / (pictures - others).square().mean((1, 2, 3))).log10()


@torch.no_grad()
def rebuild(encoder: Encoder, decoder: Decoder, photos: Tensor) -> dict[str, Tensor]:
    """The photos as they come back, by the prefix of their figures: with any structure code, and from latents alone."""
    latents, structure = encoder(photos.to(decoder.device))
    space, noise = encoder.config.space, decoder.make_noise(0)
    codes = ({} if structure is None else {"": structure}) | {f"{space}_plus_": None}
    rendered = {name: decoder(latents, x, space=space, noise=noise) for name, x in codes.items()}
    return {name: resized(x.clamp(-1, 1), INPUT_SIZE) for name, x in rendered.items()}


@torch.no_grad()
def reconstruction(encoder: Encoder, decoder: Decoder, vgg: Vgg, photos: Tensor) -> dict[str, float]:
    """Mean PSNR and LPIPS of each way to `rebuild` the photos."""
    columns = defaultdict(list)
    for batch in photos.split(2):
        batch = batch.to(decoder.device)
        features = vgg(batch)
        for prefix, rebuilt in rebuild(encoder, decoder, batch).items():
            columns[f"{prefix}psnr"].append(psnr(batch, rebuilt))
            columns[f"{prefix}lpips"].append(lpips(features, vgg(rebuilt), vgg.calibration))
    return {name: float(torch.cat(column).mean()) for name, column in columns.items()}


@torch.no_grad()
def parsing_iou(encoder: Encoder, photos: Tensor, masks: Sequence[Path], grey: bool = False) -> dict[str, float]:
    """Intersection over union of each region, pooled over all pixels at the photos' size."""
    count, size = len(Region), photos.shape[2]
    confusion = torch.zeros(count * count)
    for photo, file in zip(photos.split(1), masks, strict=True):
        with Image.open(file) as mask:
            truth = torch.from_numpy(np.array(from_celeba(mask.resize((size, size), 0)))).long()
        picture = (luminance(photo).expand_as(photo) if grey else photo).to(encoder.device)
        found = F.interpolate(encoder.parse(encoder.extract(picture)[1]), size, mode="bilinear")[0].max(0).indices
        confusion += (truth * count + found.cpu()).flatten().bincount(minlength=count * count)
    table = confusion.view(count, count)
    iou = table.diag() / (table.sum(0) + table.sum(1) - table.diag()).clamp(min=1)
    return {region.name.lower(): float(iou[region]) for region in Region}
