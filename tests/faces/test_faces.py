import numpy as np
import pytest
import torch
from facenet_pytorch import MTCNN
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torchvision.ops import box_iou

from ctlgan_hub.faces.align import align, ffhq_transform
from ctlgan_hub.faces.cascade import find_boxes
from ctlgan_hub.faces.detect import find_landmarks

UPRIGHT = np.array([[-16, 0], [16, 0], [0, 18], [-12, 32], [12, 32]], dtype=float)


@given(angle=st.floats(-3, 3), scale=st.floats(0.2, 20), x=st.floats(-500, 500), y=st.floats(-500, 500))
def test_alignment_puts_the_eyes_in_one_place(angle, scale, x, y):
    moved = (UPRIGHT @ [1, 1j]) * scale * np.exp(1j * angle) + complex(x, y)
    points = np.stack([moved.real, moved.imag, np.ones(5)])
    in_crop = np.linalg.inv(ffhq_transform(points[:2].T)) @ points
    # The crop is 4 eye distances wide, centred a tenth of the way from the eyes to the mouth.
    np.testing.assert_allclose(in_crop[:2, :2].T, [[96, 121.6], [160, 121.6]], atol=1e-6)


def test_every_face_is_found_largest_first(astronaut, hopper):
    group = Image.new("RGB", (1100, 600), "grey")
    group.paste(astronaut, (0, 0))
    group.paste(hopper, (550, 0))
    assert [points[0, 0] > 550 for points in find_landmarks(group)] == [True, False]


@pytest.mark.parametrize(("angle", "scale"), [(25, 1), (0, 6)])
def test_a_tilted_or_enlarged_photo_gives_the_same_crop(hopper, angle, scale):
    changed = hopper.rotate(angle, Image.Resampling.BICUBIC).resize((hopper.width * scale, hopper.height * scale))
    first, second = (align(x, find_landmarks(x)[0]).crop.reduce(8) for x in (hopper, changed))
    assert np.abs(np.asarray(first, dtype=float) - np.asarray(second))[6:26, 6:26].mean() < 12


def test_a_crop_past_the_edge_is_one_flat_colour(astronaut):
    cut = astronaut.crop((170, 60, 400, 300))
    face = align(cut, find_landmarks(cut)[0])
    outside = np.asarray(face.crop)[np.asarray(face.valid) == 0]
    assert len(outside) > 5000
    assert len(np.unique(outside, axis=0)) == 1


@given(side=st.integers(40, 300), left=st.integers(0, 290), top=st.integers(0, 190))
def test_the_cascade_finds_what_the_librarys_own_does(hopper, side, left, top):
    picture = Image.new("RGB", (601, 503), "tan")
    picture.paste(hopper.crop((100, 50, 420, 370)).resize((side, side)), (left, top))
    with torch.no_grad():
        [ours] = [face.box for face in find_boxes(picture) if face.score > 0.9]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")  # the package's own weights are old pickles
        theirs = MTCNN().detect(picture)[0][0].astype(float)
    assert box_iou(torch.tensor(ours[None]), torch.tensor(theirs[None])) > 0.7
