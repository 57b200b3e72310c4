"""How well the masks that painting uses fit labelled photos, at the photos' own size."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image

from ctlgan_hub.faces.masks import parse, snapped
from ctlgan_hub.faces.regions import from_celeba
from ctlgan_hub.faces.sitters import find_faces
from ctlgan_hub.metrics.reports import Report
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.pictures.read import list_pictures, read_picture
from ctlgan_hub.pictures.tensors import contact_sheet, to_tensor

_SHOWN, _SHOWN_SIZE = 8, (192, 256)


@torch.no_grad()
def evaluate_masks(photos: str, masks: str, outlines: bool, count: int, **_: object) -> Report:
    """Intersection over union, over all pixels: of each region or, if the masks are `outlines`, of the person."""
    names = ["background", "person"] if outlines else [region.name.lower() for region in Region]
    confusion = np.zeros((len(names),) * 2)
    shown: list[Image.Image] = []
    for file in list_pictures(photos)[:count]:
        photo = read_picture(file)
        if not (faces := find_faces(photo, aligned=not outlines)):
            continue
        chances = parse(pixels := to_tensor([photo]), faces[0].square(photo)[1])
        chances = torch.cat([chances[:, :1], 1 - chances[:, :1]], 1) if outlines else chances
        found = snapped(chances, pixels)[0].max(0).indices.numpy()
        mask = Image.open(Path(masks, Path(str(file)).stem + ".png")).resize(photo.size, Image.Resampling.NEAREST)
        truth = np.asarray(mask.convert("L")) // 128 if outlines else np.asarray(from_celeba(mask))
        confusion += np.bincount((truth * len(names) + found).ravel(), minlength=confusion.size).reshape(len(names), -1)
        cut_out = Image.composite(photo, Image.new("RGB", photo.size, "blue"), Image.fromarray(found > 0))
        shown = [*shown, cut_out.resize(_SHOWN_SIZE)][:_SHOWN]
    right = confusion.diagonal()
    iou = right / np.maximum(confusion.sum(0) + confusion.sum(1) - right, 1)
    return dict(zip(names, iou.tolist(), strict=True)), contact_sheet([to_tensor(shown)])
