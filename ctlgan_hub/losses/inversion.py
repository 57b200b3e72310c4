"""The encoder's losses: CtlGAN equations 9 to 11, with the weights of appendix E.2."""

import torch.nn.functional as F
from torch import Tensor

L2_WEIGHT = 1.0
LPIPS_WEIGHT = 0.8
IDENTITY_WEIGHT = 0.1
Z_PREDICT_WEIGHT = 0.1


def identity_loss(embeddings: Tensor, others: Tensor) -> Tensor:
    """One minus the cosine of each pair of ArcFace embeddings, [batch]."""
    return 1 - F.cosine_similarity(embeddings.float(), others.float())


def path1_loss(pictures: Tensor, reconstructions: Tensor, lpips: Tensor, identity: Tensor | None = None) -> Tensor:
    """Equation 9, whose regulariser the paper gives a weight of 0."""
    loss = L2_WEIGHT * F.mse_loss(reconstructions, pictures) + LPIPS_WEIGHT * lpips.mean()
    return loss if identity is None else loss + IDENTITY_WEIGHT * identity.mean()


def z_predict_loss(z: Tensor, z_plus: Tensor) -> Tensor:
    """Equation 10: every layer's predicted code against the one z that was sampled."""
    return F.smooth_l1_loss(z_plus, z[:, None].expand_as(z_plus))


def path2_loss(path1: Tensor, z_predict: Tensor) -> Tensor:
    """Equation 11."""
    return path1 + Z_PREDICT_WEIGHT * z_predict


def structure_loss(structure: Tensor, features: Tensor, deviation: Tensor) -> Tensor:
    """Not in the paper: a structure code against the decoder's own features, in units of each channel's deviation."""
    return ((structure.float() - features.float()) / deviation).square().mean()
