"""The encoder's losses: CtlGAN equations 9 to 11, with the weights of appendix E.2."""

import torch.nn.functional as F
from torch import Tensor

L2_WEIGHT = 1.0
LPIPS_WEIGHT = 0.8
Z_PREDICT_WEIGHT = 0.1


def path1_loss(pictures: Tensor, reconstructions: Tensor, lpips: Tensor) -> Tensor:
    """Equation 9. The paper gives its regulariser a weight of 0; its ArcFace term is left out."""
    return L2_WEIGHT * F.mse_loss(reconstructions, pictures) + LPIPS_WEIGHT * lpips.mean()


def z_predict_loss(z: Tensor, z_plus: Tensor) -> Tensor:
    """Equation 10: every layer's predicted code against the one z that was sampled."""
    return F.smooth_l1_loss(z_plus, z[:, None].expand_as(z_plus))


def path2_loss(path1: Tensor, z_predict: Tensor) -> Tensor:
    """Equation 11."""
    return path1 + Z_PREDICT_WEIGHT * z_predict
