"""How near an encoder's z+ lie to the N(0, I) that decoders are trained on (CtlGAN appendix D.1)."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from matplotlib.figure import Figure
from torch import Tensor

from ctlgan_hub.losses.base import prior_loss
from ctlgan_hub.losses.inversion import z_predict_loss
from ctlgan_hub.pictures.plots import tsne_plot


def gaussian_fit(z_plus: Tensor) -> dict[str, float]:
    """Statistics over the pictures, all near 0 for N(0, I) but `deviation`, which is near 1.

    `kl` is in nats a coordinate, of the fitted diagonal Gaussian. `cosine` is the mean between different pictures'
    vectors: like the mapping network, it does not see their length.
    """
    deviation, mean = torch.std_mean(z_plus, 0)
    count, directions = len(z_plus), F.normalize(z_plus, dim=2)
    return {
        "offset": float(mean.square().mean().sqrt()),
        "deviation": float(deviation.mean()),
        "kl": float(prior_loss(mean, deviation.clamp(min=1e-6).log())) / z_plus.shape[2],
        "cosine": float((directions.sum(0).square().sum(1).mean() - count) / (count * (count - 1))),
    }


def recovery(z: Tensor, z_plus: Tensor) -> dict[str, float]:
    """How well the z+ of the decoder's samples give back their z: equation 10, and the cosine."""
    cosines = F.cosine_similarity(z_plus, z[:, None], 2)
    return {"z_predict": float(z_predict_loss(z, z_plus)), "z_cosine": float(cosines.mean())}


def plot_codes(groups: Mapping[str, Tensor]) -> Figure:
    """The paper's figure 13: one t-SNE of named groups of latents, each [pictures, layers, size]."""
    names = [name for name, codes in groups.items() for _ in codes]
    return tsne_plot(torch.cat(list(groups.values())).flatten(1).numpy(), names)
