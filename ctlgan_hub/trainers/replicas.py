"""Keeping the copies of a trainer equal across processes.

A trainer calls its networks many times a step, freezes some for part of it and takes second derivatives, none of which
`DistributedDataParallel` allows. So gradients are averaged once, after the last backward pass.
"""

from collections.abc import Callable, Sequence

import torch
from accelerate.utils import broadcast, reduce
from torch import Tensor, nn


@torch.no_grad()
def _exchange(tensors: Sequence[Tensor], collective: Callable[[Tensor], Tensor]) -> None:
    """Run one collective on all the tensors at once, in place."""
    if tensors:
        flat = collective(torch.cat([x.flatten().float() for x in tensors]))
        for tensor, values in zip(tensors, flat.split([x.numel() for x in tensors]), strict=True):
            tensor.copy_(values.view(tensor.shape))


def average_gradients(parameters: Sequence[nn.Parameter]) -> None:
    """A parameter that only some processes used counts as zero in the others; one that none used keeps no gradient."""
    used = torch.tensor([p.grad is not None for p in parameters], dtype=torch.float32, device=parameters[0].device)
    gradients = []
    for parameter, users in zip(parameters, reduce(used, "sum").tolist(), strict=True):
        if users:
            parameter.grad = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
            gradients.append(parameter.grad)
    _exchange(gradients, lambda flat: reduce(flat, "mean"))


def copy_from_first(tensors: Sequence[Tensor]) -> None:
    """Give every process the first one's values."""
    _exchange(tensors, broadcast)
