"""FID and KID, from torchmetrics, on timm's Inception. They cannot be compared with figures from other weights."""

import warnings
from typing import Any

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchmetrics.image.fid import FrechetInceptionDistance
from torchmetrics.image.kid import KernelInceptionDistance

INCEPTION = "hf-hub:timm/inception_v3.tv_in1k"


class _Given(nn.Identity):
    """Stands in for the library's network, so that features are computed once for both measures."""

    num_features = 2048


@torch.no_grad()
def inception_features(pictures: Tensor, device: torch.device) -> Tensor:
    network: Any = timm.create_model(INCEPTION, pretrained=True, num_classes=0).eval()
    network.to(device, memory_format=torch.channels_last)
    mean, deviation = (
        torch.tensor(network.pretrained_cfg[key], device=device)[:, None, None] for key in ("mean", "std")
    )
    batches = (F.interpolate(batch.to(device), 299, mode="bilinear") / 2 + 0.5 for batch in pictures.split(8))
    return torch.cat([network((batch - mean) / deviation).cpu() for batch in batches])


def distribution_distances(real: Tensor, fake: Tensor) -> dict[str, float]:
    """FID, and KID times 1000, between two sets of Inception features."""
    fid = FrechetInceptionDistance(_Given())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that it keeps every feature
        kid = KernelInceptionDistance(_Given(), subset_size=min(len(real), len(fake), 100))
    for metric in (fid, kid):
        metric.update(real, real=True)
        metric.update(fake, real=False)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return {"fid": float(fid.compute()), "kid_x1000": 1000 * float(kid.compute()[0])}
