"""KL-AdaIN: CtlGAN equations 5 to 7. On feature maps in place of styles, it is FSGA's consistency loss."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor


def neighbour_distribution(layers: Sequence[Tensor]) -> Tensor:
    """Equations 6 and 7, as logs: for each layer and row, a softmax over the cosine similarities to the other rows."""
    with torch.autocast(layers[0].device.type, enabled=False):  # the similarities differ by less than bf16 resolves
        products = torch.stack([rows @ rows.T for rows in (x.flatten(1).float() for x in layers)])
    lengths = products.diagonal(dim1=1, dim2=2).sqrt()
    cosines, count = products / (lengths[:, None] * lengths[:, :, None]), products.shape[1]
    off_diagonal = cosines.flatten(1)[:, 1:].unflatten(1, (count - 1, count + 1))[:, :, :-1]
    return off_diagonal.reshape(-1, count, count - 1).log_softmax(2)


def kl_loss(source: Sequence[Tensor], target: Sequence[Tensor]) -> Tensor:
    """Equation 5, summed over layers and averaged over each table: the scale that the weight of 1000 comes from."""
    table = F.kl_div(neighbour_distribution(target), neighbour_distribution(source), log_target=True, reduction="none")
    return table.mean((1, 2)).sum()
