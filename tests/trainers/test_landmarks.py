import shutil

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from ctlgan_hub import CtlganError
from ctlgan_hub.metrics.shape import evaluate_landmarks
from ctlgan_hub.models.landmarker import NOSE_TIP, WINDOW, Landmarker
from ctlgan_hub.pictures.tensors import to_tensor
from ctlgan_hub.trainers.harness import Progress, Run
from ctlgan_hub.trainers.landmarks import data
from ctlgan_hub.trainers.landmarks.trainer import LandmarkSettings, LandmarkTrainer
from tests.support.landmarks import label


@pytest.fixture(scope="module")
def labelled(faces_folder, tmp_path_factory):
    return label(shutil.copytree(faces_folder, tmp_path_factory.mktemp("labelled") / "faces"))


def test_points_move_with_their_pictures(labelled):
    points = torch.from_numpy(data.read_labelled(labelled)[1][:1])
    picture = Image.new("RGB", (256, 256))
    ImageDraw.Draw(picture).circle(((points[0, NOSE_TIP, :2] + 1) * 128 - 0.5).tolist(), 3, "white")
    torch.manual_seed(0)
    pictures, moved = data._moved(to_tensor([picture] * 8), points.repeat(8, 1, 1))
    for dot, point in zip(pictures[:, 0] > 0, moved[:, NOSE_TIP, :2], strict=True):
        centre = dot.nonzero().float().mean(0).flip(0) + 0.5
        assert (centre - (point + 1) * WINDOW / 2).norm() < 1.5


def test_training_lowers_the_loss_and_saves_a_model(labelled, tmp_path):
    settings = LandmarkSettings(str(tmp_path / "run"), steps=12, batch=3, progress=False, faces=(labelled,), copies=1)
    trainer = LandmarkTrainer(run := Run(settings), settings)

    @torch.no_grad()
    def loss():
        torch.manual_seed(0)
        return sum(trainer.losses(Progress(0, 0, 0)).values())

    before = loss()
    run.fit(trainer)
    assert loss() < 0.9 * before
    assert Landmarker.from_pretrained(tmp_path / "run").facts["recipe"]["steps"] == 12


def test_unlabelled_faces_are_refused(faces_folder):
    with pytest.raises(CtlganError, match=r"has no landmarks\.npz"):
        data.read_labelled(faces_folder)


def test_the_error_is_a_share_of_the_width_across_the_eyes(labelled, tmp_path):
    labels = dict(np.load(f"{labelled}/{data.LABELS}"))
    assert evaluate_landmarks(labelled, 4)[0]["error"] < 0.005
    left, right = labels["points"][:, [10, 42], :2].transpose(1, 0, 2)
    labels["points"][:, :, :2] += 0.1 * (right - left)[:, None]
    np.savez(shutil.copytree(labelled, tmp_path / "off") / data.LABELS, **labels)
    assert evaluate_landmarks(str(tmp_path / "off"), 4)[0]["error"] == pytest.approx(0.1, abs=0.005)
