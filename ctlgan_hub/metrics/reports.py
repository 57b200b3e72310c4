"""Whole evaluations. Each gives its figures and a contact sheet."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageFilter

from ctlgan_hub.devices import best_device
from ctlgan_hub.errors import NoFaceError
from ctlgan_hub.faces.align import cut
from ctlgan_hub.metrics import sitter
from ctlgan_hub.metrics.distribution import distribution_distances, inception_features
from ctlgan_hub.metrics.shape import shape_moved
from ctlgan_hub.metrics.style import fine_detail, perceptual_measures
from ctlgan_hub.models.ctlgan.encoder import INPUT_SIZE
from ctlgan_hub.models.features.vgg import Vgg
from ctlgan_hub.pictures.read import Source, list_pictures
from ctlgan_hub.pictures.tensors import contact_sheet, to_tensor
from ctlgan_hub.pipelines.framing import USUAL_SIZE
from ctlgan_hub.pipelines.look import Look
from ctlgan_hub.pipelines.portrait import PortraitPipeline
from ctlgan_hub.trainers.adaptation.exemplars import read_exemplars, views
from ctlgan_hub.trainers.data import read_square

LIKENESS_FACES, DETAILED_FACES = 200, 4
PENCIL_FILTER = "pencil-filter"

Report = tuple[dict[str, Any], Image.Image]


def pencil_filter(photo: Image.Image) -> Image.Image:
    """The dodge blend of photo editors: the baseline that learns nothing."""
    grey = photo.convert("L")
    ratio = np.asarray(grey) / np.maximum(np.asarray(grey.filter(ImageFilter.GaussianBlur(6))), 1)
    return Image.fromarray((255 * np.minimum(ratio, 1)).astype(np.uint8)).convert("RGB")


def _painted_face(
    pipeline: PortraitPipeline,
    photo: Source,
    frame: str = "face",
    size: int | None = None,
    keep_tone: float | None = None,
) -> list[tuple[Image.Image, Image.Image]]:
    """The largest face, if there is one, in the photo and in its portrait, both aligned."""
    try:
        prepared = pipeline.prepare(photo, frame=frame, size=size, face=1, aligned=frame == "face")
    except NoFaceError:
        return []
    [portrait], view = pipeline.paint(prepared, Look(keep_tone=keep_tone)), prepared.views[0][0]
    if frame == "face":
        return [(read_square(photo), read_square(portrait))]

    def aligned(picture: Image.Image) -> Image.Image:
        into, back = (np.array([[x, 0, x], [0, y, y], [0, 0, 2]]) / 2 for x, y in (picture.size, [INPUT_SIZE] * 2))
        return cut(picture, into @ np.linalg.inv(back @ np.vstack([view.to_face, [0, 0, 1]])), INPUT_SIZE).crop

    return [(aligned(Image.fromarray(view.pixels[0].numpy())), aligned(portrait))]


def evaluate_style(
    style: str,
    photos: str,
    exemplars: Sequence[str],
    real: str | None,
    count: int,
    aligned: bool,
    vgg: str,
    base: str | None = None,
    grey: bool = False,
    **controls: Any,
) -> Report:
    """`photos` are aligned faces. `real` holds other artworks in the style, for FID and KID.

    `controls` are the `frame`, `size` and `keep_tone` to paint with. In the portrait frame, photos need not be aligned.
    """
    device, files = best_device(), list_pictures(photos)[:count]
    art, valid = (x.chunk(2)[0] for x in views(read_exemplars(exemplars, aligned, grey=grey), device))
    figures: dict[str, Any] = {}
    if style == PENCIL_FILTER:
        faces = [read_square(file) for file in files]
        portraits = [pencil_filter(face) for face in faces]
    else:
        pipeline = PortraitPipeline.from_style(style, base=base)
        pairs = [pair for file in files for pair in _painted_face(pipeline, file, **controls)]
        faces, portraits = (list(column) for column in zip(*pairs, strict=True))
        if pipeline.decoder.traits.lite:
            large = views(read_exemplars(exemplars, aligned, USUAL_SIZE, grey=grey), torch.device("cpu"), USUAL_SIZE)[0]
            shown = pipeline(files[:DETAILED_FACES], aligned=True, keep_tone=controls.get("keep_tone")).images
            figures["detail"] = fine_detail(to_tensor(shown)) / fine_detail(large[: len(art)], valid.cpu())
    before, after = to_tensor(faces), to_tensor(portraits)
    if style != PENCIL_FILTER and pipeline.decoder.facts.get("shape"):
        figures |= shape_moved(before, after, art.cpu())
    figures["photos"] = len(faces)
    if real:
        references = inception_features(to_tensor([*map(read_square, list_pictures(real))]), device)
        figures |= distribution_distances(references, inception_features(after, device))
    figures |= perceptual_measures(Vgg(vgg).to(device), before, after, art, valid)
    figures["likeness"] = sitter.likeness(*(sitter.face_embeddings(x[:LIKENESS_FACES]) for x in (faces, portraits)))
    figures |= sitter.tone(faces, portraits) | sitter.colouring(faces, portraits)
    rows = [x[start : start + 10] for start in range(0, min(len(faces), 30), 10) for x in (before, after)]
    return figures, contact_sheet([art, *rows])
