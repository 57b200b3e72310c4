"""The evaluation of a base."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from ctlgan_hub.devices import best_device, fast_precision
from ctlgan_hub.errors import CtlganError
from ctlgan_hub.metrics.base import parsing_iou, rebuild, reconstruction
from ctlgan_hub.metrics.codes import gaussian_fit, plot_codes, recovery
from ctlgan_hub.metrics.distribution import distribution_distances, inception_features
from ctlgan_hub.metrics.reports import Report
from ctlgan_hub.models.ctlgan.decoder import INPUT_SIZE, Decoder
from ctlgan_hub.models.ctlgan.encoder import Encoder
from ctlgan_hub.models.features.vgg import Vgg
from ctlgan_hub.models.filters import resized
from ctlgan_hub.pictures.read import Source, list_pictures
from ctlgan_hub.pictures.tensors import contact_sheet, to_tensor
from ctlgan_hub.pictures.write import write_picture
from ctlgan_hub.styles.load import load_base
from ctlgan_hub.trainers.data import read_square

GAUSSIAN = "N(0, I)"


@torch.no_grad()
def evaluate_base(
    base: str,
    photos: str,
    masks: str | None,
    real: str | None,
    count: int,
    vgg: str,
    compare: Sequence[str] = (),
    plot: Path | None = None,
) -> Report:
    """`masks` are the photos' CelebAMask-HQ labels. Samples are compared with `count` of the `real` faces.

    The encoders of the bases in `compare` are measured too, and join the t-SNE that is written to `plot`.
    """
    device, files = best_device(), list_pictures(photos)[:count]
    if len(files) < 2:
        raise CtlganError("a base is measured on at least 2 --photos")
    bases = {name: _open(name, device) for name in (base, *compare)}
    encoder, decoder = bases[base]
    if masks and not encoder.can_parse:
        raise CtlganError("--masks measures a face parser, and this base's encoder has none")
    if plot and len({(x.config.space, x.config.latent_count, x.config.latent_size) for x, _ in bases.values()}) > 1:
        raise CtlganError("--plot needs encoders whose codes have one space and one shape")

    faces, network = _read(files), Vgg(vgg).to(device)
    figures: dict[str, Any] = {"photos": len(faces)}
    rows, codes = [faces[:10]], {}
    with fast_precision(device):
        samples = {name: _sample(models[1], len(faces)) for name, models in bases.items()}
        for name, models in bases.items():
            codes[name] = _encode(models[0], faces)
            measured = reconstruction(*models, network, faces) | _code_figures(models[0], codes[name], *samples[name])
            if name == base:
                figures |= measured
            else:
                figures.setdefault("compared", {})[name] = measured
            rows += rebuild(*models, faces[:10]).values()
        if masks:
            labels = [Path(masks, Path(str(file)).stem + ".png") for file in files]
            figures["iou"] = parsing_iou(encoder, faces, labels)
            figures["grey_iou"] = parsing_iou(encoder, faces, labels, grey=True)

    z, drawn = samples[base]
    if encoder.config.space == "z":
        figures["gaussian"] = gaussian_fit(z[:, None])
    if plot:
        prior = z[:, None] if encoder.config.space == "z" else decoder.to_w_plus(z.to(device)).cpu()
        groups = {name or "built-in": x for name, x in codes.items()} | {GAUSSIAN: prior.expand_as(codes[base])}
        plot_codes(groups).savefig(png := io.BytesIO(), format="png", dpi=120)
        write_picture(Image.open(png).convert("RGB"), plot, overwrite=True)
    if real:
        others = list_pictures(real)
        references = _read(others[:: max(len(others) // count, 1)][:count])
        figures["samples"] = distribution_distances(*(inception_features(x, device) for x in (references, drawn)))
    return figures, contact_sheet([*rows, *drawn[:30].split(10)])


def _open(base: str, device: torch.device) -> tuple[Encoder, Decoder]:
    encoder, decoder = load_base(base)
    return encoder.to(device), decoder.to(device)


def _read(files: Sequence[Source]) -> Tensor:
    return to_tensor([read_square(file) for file in files])


def _encode(encoder: Encoder, pictures: Tensor) -> Tensor:
    return torch.cat([encoder(batch.to(encoder.device)).z_plus.cpu() for batch in pictures.split(2)])


def _sample(decoder: Decoder, count: int) -> tuple[Tensor, Tensor]:
    """Seeded z, and their pictures."""
    z = torch.randn(count, decoder.config.latent_size, generator=torch.Generator().manual_seed(0))
    drawn = (decoder(x.to(decoder.device), noise=decoder.make_noise(i)) for i, x in enumerate(z.split(1)))
    return z, torch.cat([resized(x.clamp(-1, 1), INPUT_SIZE).cpu() for x in drawn])


def _code_figures(encoder: Encoder, codes: Tensor, z: Tensor, samples: Tensor) -> dict[str, Any]:
    """Nothing for W+, which is not meant to be Gaussian."""
    if encoder.config.space == "w":
        return {}
    return {"codes": gaussian_fit(codes) | recovery(z, _encode(encoder, samples))}
