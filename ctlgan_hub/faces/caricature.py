"""What a caricature enlarges.

The width of the nose, the fullness of the lips and the opening of the eyes mark ancestry, and are what cruel
caricatures seize on. They are never exaggerated, and a face is compared with the average of those that share them.
"""

import torch
from torch import Tensor

from ctlgan_hub.faces.average import average_face, slopes_on
from ctlgan_hub.faces.proportions import PROPORTIONS

SPARED = ("nose_width", "lip_height", "eye_height")

_SPARED = [PROPORTIONS.index(name) for name in SPARED]
_EYE_WIDTH, _EYE_HEIGHT = PROPORTIONS.index("eye_width"), PROPORTIONS.index("eye_height")
_GAIN = 3.0
# The most that the log of a proportion changes at an amount of 1, so that a striking face is not made grotesque.
_LIMITS = {"eye_width": 0.2, "eye_spacing": 0.04, "brow_height": 0.25, "nose_length": 0.16, "nose_to_mouth": 0.1}
_LIMITS |= {"mouth_width": 0.2, "chin_length": 0.3, "cheek_width": 0.08, "jaw_width": 0.18, "chin_width": 0.25}


def exaggeration(measures: Tensor) -> Tensor:
    """Changes to the logs of each face's proportions, for an amount of 1. Eyes grow whole, and never shrink."""
    departures = average_face().departures(measures)
    own = departures - departures[:, _SPARED] @ slopes_on(SPARED).to(departures)
    limits = own.new_tensor([_LIMITS.get(name, 0) for name in PROPORTIONS])
    changes = list((limits * torch.tanh(_GAIN * own / limits.clamp(min=1e-3))).unbind(1))
    changes[_EYE_WIDTH] = changes[_EYE_HEIGHT] = changes[_EYE_WIDTH].clamp(min=0)
    return torch.stack(changes, 1)
