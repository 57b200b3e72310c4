"""Training keeps to what torch 2.8 has on MPS. With no Mac here, the calls are watched on the CPU."""

import torch
import torch.nn.functional as F
from torch import nn
from torch.overrides import TorchFunctionMode

from ctlgan_hub.models.features.discriminators import spectral_norm
from ctlgan_hub.trainers.base.sampler import Whitening
from ctlgan_hub.trainers.encoder.start import read_arcface
from tests.support.training import adapt_trainer, losses

LACKING = {"linalg_eigh", "linalg_eigvalsh", "linalg_svd", "linalg_qr", "vdot"}


class Watch(TorchFunctionMode):
    """Notes what MPS lacks, by whether it was called on tensors that came from `.cpu()`."""

    def __init__(self):
        super().__init__()
        self.on_cpu, self.on_device = set(), set()

    def __torch_function__(self, function, types, arguments=(), options=None):
        result, name = function(*arguments, **options or {}), function.__name__
        moved = name == "cpu" or any(hasattr(x, "moved") for x in arguments)
        for x in result if isinstance(result, tuple) else [result]:
            if moved and isinstance(x, torch.Tensor):
                x.moved = True
        sides = sorted([arguments[0].shape[-1], result.shape[-1]]) if name == "adaptive_avg_pool2d" else [1, 1]
        if name in LACKING or sides[1] % sides[0]:
            (self.on_cpu if moved else self.on_device).add(name)
        return result


def test_what_mps_lacks_runs_on_the_cpu(tiny_base, vgg_file, arcface_file, hopper):
    with Watch() as watch:
        losses(adapt_trainer(hopper, base=tiny_base, vgg=vgg_file), 1)
        Whitening(1, 2).fit(torch.randn(4, 256), torch.randn(4, 2))
        read_arcface(arcface_file)(torch.zeros(1, 3, 256, 256))
    assert (watch.on_device, watch.on_cpu) == (set(), {"linalg_svd", "linalg_qr"})


def test_the_stand_ins_give_what_torch_gives(arcface_file):
    weights = []
    for normalise in (spectral_norm, nn.utils.parametrizations.spectral_norm):
        torch.manual_seed(0)
        weights.append(normalise(nn.Conv2d(3, 4, 3)).weight)
    torch.testing.assert_close(*weights)

    arcface, face = read_arcface(arcface_file), torch.randn(1, 3, 256, 256)
    crop = F.adaptive_avg_pool2d(face[:, :, 35:223, 32:220], 112)
    torch.testing.assert_close(arcface(face), arcface.output_layer(arcface.stages(crop)[-1]))
