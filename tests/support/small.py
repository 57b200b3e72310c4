"""What makes training quick in tests: VGG at an eighth of its width, narrow discriminators, and few typical faces."""

from types import SimpleNamespace

import torch
from torch import nn

from ctlgan_hub.models.features.vgg import Vgg

SHARE = 8
SIZES = {
    "adaptation.feature_adversary.WIDTH": 16,
    "base.sampler.HEAD_WIDTH": 16,
    "drawing.trainer.TYPICAL_PHOTOS": 4,
    "drawing.trainer._PIXEL_WIDTHS": (16, 16, 16),
    "drawing.trainer._FEATURE_WIDTHS": ((16,), (16, 16), (16,), (16,)),
    "encoder.start.irse": SimpleNamespace(WIDTHS=(32,) * 4, DEPTHS=(1,) * 4),  # of a new encoder with no ArcFace
}
whole_vgg_init = Vgg.__init__


@torch.no_grad()
def _narrow_vgg_init(vgg, *arguments):
    """Opens the weights as ever, then keeps the first channels of each layer."""
    whole_vgg_init(vgg, *arguments)
    for layer in vgg.layers:
        if isinstance(layer, nn.Conv2d):
            outputs, inputs = layer.out_channels // SHARE, max(layer.in_channels // SHARE, 3)
            layer.weight.data = layer.weight[:outputs, :inputs] * (layer.in_channels / inputs) ** 0.5
            layer.bias.data = layer.bias[:outputs]
    for weights in vgg.calibration:
        weights.data = SHARE * weights[: len(weights) // SHARE]


def shrink(patch):
    patch.setattr(Vgg, "__init__", _narrow_vgg_init)
    for name, value in SIZES.items():
        patch.setattr(f"ctlgan_hub.trainers.{name}", value)
