"""Aligning an artwork on eyes that the caller gives."""

import numpy as np
import pytest
from PIL import Image

from ctlgan_hub import CtlganError, adapt, read_exemplars
from ctlgan_hub.faces.detect import find_landmarks


def test_marked_eyes_give_nearly_the_crop_that_the_detector_does(astronaut):
    tilted = astronaut.rotate(20)
    left, right = find_landmarks(tilted)[0][:2].tolist()
    found, marked = read_exemplars([tilted, tilted], eyes=[None, (right, left)])
    points = np.array([[128, 128, 1], [96, 120, 1], [128, 190, 1]]).T  # the nose, an eye and the mouth
    assert marked.detected
    assert np.abs((marked.face.transform - found.face.transform) @ points).max() < 4


@pytest.mark.parametrize("eyes", [[[(1, 1), (1, 1)]], [[(1, 1), (99, 1)]], [[(1, 1)]], [None, None]])
def test_eyes_that_cannot_be_are_refused(eyes):
    with pytest.raises(CtlganError, match="eyes"):
        adapt(Image.new("RGB", (90, 60)), eyes=eyes)
