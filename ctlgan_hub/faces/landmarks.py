"""Finding the dense landmarks of aligned faces."""

import torch
from torch import Tensor

from ctlgan_hub.devices import fast_precision
from ctlgan_hub.models.built_in import encoder_for, landmarker_for
from ctlgan_hub.models.landmarker import EYE, LIPS, WINDOW, WINDOW_DROP, WINDOW_HALF, both
from ctlgan_hub.pictures.geometry import resize
from ctlgan_hub.pictures.tensors import ramp

_FRAME = round(WINDOW / WINDOW_HALF)  # pixels
_LEFT, _TOP = (round((1 + middle - WINDOW_HALF) * _FRAME / 2) for middle in (0, WINDOW_DROP))
_DOUBT = (2.8, 2.2)  # the entropy of the eyes' and the lips' maps: with no face, and with a plain one


def find_points(faces: Tensor) -> tuple[Tensor, Tensor]:
    """[faces, points, 3], in a frame that runs from -1 to 1; and from 0 to 1, how sure each face is."""
    windows = resize(faces, (_FRAME, _FRAME))[:, :, _TOP : _TOP + WINDOW, _LEFT : _LEFT + WINDOW]
    windows = windows.contiguous(memory_format=torch.channels_last)
    with fast_precision(faces.device):
        points, maps = landmarker_for(windows)(encoder_for(windows).backbone(windows))
    maps = maps[:, [*both(EYE), *LIPS]]
    doubt = -(maps * maps.exp()).sum((2, 3)).mean(1)
    return WINDOW_HALF * points + points.new_tensor([0, WINDOW_DROP, 0]), ramp(doubt, *_DOUBT)
