"""The evaluation of a drawing model. Style control is judged without the model's own extractor."""

import time
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter
from scipy.stats import spearmanr
from torch import Tensor

from ctlgan_hub.devices import best_device, fast_precision
from ctlgan_hub.errors import CtlganError
from ctlgan_hub.faces.paper import prepare_drawing
from ctlgan_hub.losses.texture import grams
from ctlgan_hub.metrics import sitter
from ctlgan_hub.metrics.distribution import distribution_distances, inception_features
from ctlgan_hub.metrics.reports import LIKENESS_FACES, Report
from ctlgan_hub.models.features.vgg import Vgg
from ctlgan_hub.pen.marks import line_width, mid_greys
from ctlgan_hub.pictures.read import list_pictures, read_picture
from ctlgan_hub.pictures.tensors import contact_sheet, to_tensor
from ctlgan_hub.pipelines.drawing import DrawingPipeline

_XDOG_GRID = tuple(product((0.6, 1.0), (15.0, 30.0), (-0.2, 0.2), (1.5, 6.0)))
_CONTROL_PHOTOS = 4
_XDOG_TRIALS = 24  # photos that each setting is tried on


def xdog(photo: Image.Image, sigma: float, sharpness: float, level: float, slope: float) -> Image.Image:
    """The extended difference of Gaussians (Winnemöller et al. 2012): the baseline that learns nothing."""
    grey = np.asarray(photo.convert("L")) / 255
    sharpened = (1 + sharpness) * gaussian_filter(grey, sigma) - sharpness * gaussian_filter(grey, 1.6 * sigma)
    tones = 1 + np.tanh(slope * np.minimum(sharpened - level, 0))
    return Image.fromarray((255 * tones).astype(np.uint8)).convert("RGB")


def ink_coverage(drawing: Image.Image) -> float:
    """Mean darkness, from 0 for a white sheet to 1 for a black one."""
    return 1 - float(np.asarray(drawing.convert("L")).mean()) / 255


def correlation(
    measure: Callable[[Image.Image], float], rows: Sequence[Sequence[Image.Image]], references: Sequence[Image.Image]
) -> float:
    """Spearman's correlation between a measure of each output and of its reference, as a mean over rows of outputs."""
    theirs = [*map(measure, references)]
    pairs = ([*zip(map(measure, row[: len(theirs)]), theirs, strict=False)] for row in rows)
    return float(np.mean([spearmanr(x).statistic for x in pairs]))


def own_reference_share(distances: Tensor, own: Tensor, sources: Tensor) -> float:
    """Of all pairs of an output and a reference from another source, the share in which its own reference is nearer.

    `distances` is [outputs, references], `own` each output's reference, and `sources` each reference's source.
    """
    nearer = distances.gather(1, own[:, None]) < distances
    return float(nearer[sources[own][:, None] != sources].float().mean())


@torch.no_grad()
def _gram_distances(vgg: Vgg, outputs: Sequence[Image.Image], references: Sequence[Image.Image]) -> Tensor:
    def describe(pictures: Sequence[Image.Image]) -> list[Tensor]:
        with fast_precision(vgg.shift.device):
            rows = [[grams(x) for x in vgg(to_tensor([picture], vgg.shift.device), 4)] for picture in pictures]
        return [torch.cat(layer) for layer in zip(*rows, strict=True)]

    layers = zip(describe(outputs), describe(references), strict=True)
    return torch.stack([torch.cdist(a, b) for a, b in layers]).sum(0).cpu()


def _features(pictures: Sequence[Image.Image]) -> Tensor:
    return inception_features(to_tensor(pictures), best_device())


def _tuned_xdog(faces: Sequence[Image.Image], real: Tensor) -> dict[str, Any]:
    """The figures of the setting whose mean Inception feature is nearest the drawings'."""
    trials = _features([xdog(face, *values) for values in _XDOG_GRID for face in faces[:_XDOG_TRIALS]])
    best = _XDOG_GRID[int((trials.unflatten(0, (len(_XDOG_GRID), -1)).mean(1) - real.mean(0)).norm(dim=1).argmin())]
    return {"settings": best, **distribution_distances(real, _features([xdog(face, *best) for face in faces]))}


def phone_photo(drawing: Image.Image) -> Image.Image:
    """The drawing on yellowed paper, lit from one side."""
    light = np.linspace(0.7, 1, drawing.width)[:, None] * [0.95, 0.88, 0.72]
    return Image.fromarray((np.asarray(drawing) * light).astype(np.uint8))


def code_stability(pipeline: DrawingPipeline, drawings: Sequence[Image.Image], sources: Tensor) -> dict[str, float]:
    """How far a change that is not one of style moves a code, as a share of the mean distance between sources."""

    def codes(pictures: Sequence[Image.Image]) -> Tensor:
        return torch.stack([pipeline.encode_reference(picture) for picture in pictures]).cpu()

    plain = codes(drawings)
    distances, apart = torch.cdist(plain, plain), sources[:, None] != sources
    changed = {
        "phone_photo": map(phone_photo, drawings),
        "two_thirds_size": (ImageOps.scale(x, 2 / 3) for x in drawings),
    }
    moves = {name: (codes(list(pictures)) - plain).norm(dim=1).mean() for name, pictures in changed.items()}
    moves["same_source"] = distances[~apart].sum() / ((~apart).sum() - len(plain)).clamp(min=1)
    return {name: float(move / distances[apart].mean()) for name, move in moves.items()}


def evaluate_drawing(
    model: str | None, photos: str, drawings: Sequence[str], count: int, references: int, vgg: str
) -> Report:
    """`photos` are aligned faces; `drawings` are folders, one for each source, that training never saw.

    FID draws the photos with all the drawings in turn. Style control takes `references` of them, evenly by
    source, and draws the same few photos with each. Only line width is measured before a drawing is reduced.
    Likeness is measured with the drawings in turn, and again with the bank's entries.
    """
    if len(drawings) < 2 or references < 2:
        raise CtlganError("style control needs at least two --references, from at least two --drawings folders")
    pipeline = DrawingPipeline.from_pretrained(model)
    files = list_pictures(photos)[:count]
    faces = [pipeline.prepare(file, aligned=True)[0] for file in files]
    folders = [list_pictures(folder) for folder in drawings]
    places = sorted((turn, source) for source, folder in enumerate(folders) for turn in range(len(folder)))
    scans = [read_picture(folders[source][turn]) for turn, source in places]
    real = [prepare_drawing(scan, size=faces[0].width) for scan in scans]
    codes = [pipeline.encode_reference(scan) for scan in scans]

    def reduced(drawings: Sequence[Image.Image]) -> list[Image.Image]:
        return [x.resize(faces[0].size, Image.Resampling.LANCZOS).convert("RGB") for x in drawings]

    chosen = min(references, len(real))
    sources = torch.tensor([source for _, source in places[:chosen]])
    entries = [pipeline.encode_reference(number) for number in range(len(pipeline.entries))]
    drawn, in_entries, grid, seconds = [], [], [], []
    for photo, file in enumerate(files):
        began = time.perf_counter()
        framed = pipeline.frame(file, aligned=True)
        drawn.append(pipeline.draw(framed, codes[photo % len(codes)])[0].convert("L"))
        seconds.append(time.perf_counter() - began)
        if photo < LIKENESS_FACES:
            in_entries += reduced(pipeline.draw(framed, entries[photo % len(entries)]))
        if photo < _CONTROL_PHOTOS:
            grid.append([pipeline.draw(framed, code)[0].convert("L") for code in codes[:chosen]])
    following = {
        f"{name}_correlation{suffix}": correlation(measure, rows, real[:chosen])
        for name, measure in (("ink", ink_coverage), ("width", line_width), ("greys", mid_greys))
        for suffix, rows in (("", grid), ("_across_photos", [drawn]))
    }
    drawn, grid = reduced(drawn), [*map(reduced, grid)]
    distances = _gram_distances(Vgg(vgg).to(best_device()), [x for row in grid for x in row], real[:chosen])
    real_features = _features(real)
    shuffled = torch.randperm(len(real), generator=torch.Generator().manual_seed(0))
    sitters = sitter.face_embeddings(faces[:LIKENESS_FACES])
    figures = {
        "photos": len(faces),
        "drawings": len(real),
        "references": chosen,
        **following,
        "nearer_own_reference": own_reference_share(distances, torch.arange(chosen).repeat(len(grid)), sources),
        **distribution_distances(real_features, _features(drawn)),
        "between_halves_of_drawings": distribution_distances(*real_features[shuffled].chunk(2)),
        "xdog": _tuned_xdog(faces, real_features),
        "likeness": sitter.likeness(sitters, sitter.face_embeddings(drawn[:LIKENESS_FACES])),
        "likeness_in_entries": sitter.likeness(sitters, sitter.face_embeddings(in_entries)),
        "code_moves": code_stability(pipeline, scans[:chosen], sources),
        "milliseconds": 1000 * float(np.median(seconds)),
    }
    rows = [[Image.new("RGB", faces[0].size, "white"), *real[: min(chosen, 8)]]]
    rows += [[face, *row[:8]] for face, row in zip(faces, grid, strict=False)]
    return figures, contact_sheet([to_tensor(row) for row in rows])
