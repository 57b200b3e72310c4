import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation

from ctlgan_hub.faces.align import align
from ctlgan_hub.faces.average import AverageFace, average_face
from ctlgan_hub.faces.caricature import SPARED, exaggeration
from ctlgan_hub.faces.detect import find_landmarks
from ctlgan_hub.faces.landmarks import find_points
from ctlgan_hub.faces.proportions import CUES, PROPORTIONS, facing, measure, reshaped, sparing_grins, within_outline
from ctlgan_hub.faces.shapes import LARGEST_CHANGE, PARTS, changes_of, describe_shape, learn_shape, shape_from
from ctlgan_hub.models.landmarker import EYE, MOUTH, NOSE_TIP, both, mirrored
from ctlgan_hub.pictures.tensors import to_tensor
from tests.support.landmarks import DOLL, changes, with_shape

SEEDS, COUNT = st.integers(0, 2**31), len(PROPORTIONS)


@pytest.fixture(scope="module")
def faces(astronaut, hopper):
    return [align(x, find_landmarks(x)[0]) for x in (astronaut, hopper)]


@pytest.fixture(scope="module")
def points(faces):
    return find_points(to_tensor([x.crop for x in faces]))[0]


def normal(seed, *shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def real_departures(seed, count):
    return normal(seed, count, COUNT) @ torch.linalg.cholesky(average_face().covariance).T


def turned(points, *degrees):
    return points @ torch.tensor(Rotation.from_euler("yxz", degrees, degrees=True).as_matrix()).float().T


def test_the_landmarks_agree_with_the_detectors_five(astronaut, hopper, faces, points):
    for photo, face, found in zip((astronaut, hopper), faces, points[:, :, :2], strict=True):
        five = (np.c_[find_landmarks(photo)[0], np.ones(5)] @ np.linalg.inv(face.transform).T)[:, :2] / 128 - 1
        ours = torch.cat([found[both(EYE)].view(2, -1, 2).mean(1), found[[NOSE_TIP, *both(MOUTH[:1])]]])
        assert np.linalg.norm(ours.numpy() - five, axis=1).max() < 0.07


def test_a_mirror_gives_the_mirrored_landmarks(faces, points):
    flipped, sure = find_points(to_tensor([x.crop for x in faces]).flip(3))
    assert (mirrored(flipped) - points)[:, :, :2].norm(dim=2).mean() < 0.02 and sure.min() == 1


@given(turn=st.floats(-50, 50), nod=st.floats(-30, 30), tilt=st.floats(-180, 180), scale=st.floats(0.3, 3))
def test_proportions_do_not_depend_on_pose_or_size(points, turn, nod, tilt, scale):
    moved = scale * turned(points, turn, nod, tilt) + 0.3
    torch.testing.assert_close(measure(moved)[:, :COUNT], measure(points)[:, :COUNT], atol=1e-3, rtol=0)


@given(seed=SEEDS, turn=st.floats(-40, 40))
def test_a_change_follows_a_turned_head_and_is_measured_again(points, seed, turn):
    wanted = 0.1 * normal(seed, 2, COUNT).clamp(-2, 2)
    moved = reshaped(turned(points, turn, 0, 0), wanted)
    torch.testing.assert_close(moved, turned(reshaped(points, wanted), turn, 0, 0), atol=1e-4, rtol=0)
    error = (measure(moved) - measure(points))[:, :COUNT] - wanted
    assert (error - error.median(1, keepdim=True).values).abs().max() < 0.05  # a face's own size may change


@pytest.mark.parametrize("turn", [-45, 45])
def test_the_far_side_of_a_turned_head_keeps_its_outline(points, turn):
    start = turned(points, turn, 0, 0)
    wider = reshaped(start, torch.tensor([changes({"eye_spacing": 1.3})[:COUNT]] * 2))
    near, far = sorted(both(EYE[:1]), key=lambda corner: start[0, corner, 2])
    moves = (within_outline(start, wider) - start).norm(dim=2)
    assert moves[:, far].max() < 0.01 and moves[:, near].min() > 0.05


def test_a_grin_is_narrowed_less_than_a_closed_mouth():
    measures, mouth = torch.zeros(3, COUNT + len(CUES)), PROPORTIONS.index("mouth_width")
    measures[1:, -1] = 0.1
    spared = sparing_grins(torch.tensor([[-0.4], [-0.4], [0.4]]).repeat(1, COUNT), measures)
    assert spared[:, mouth].tolist() == pytest.approx([-0.4, -0.2, 0.4]) and spared[1, 0] == -0.4


def test_a_very_strange_shape_is_toned_down():
    rows = torch.tensor([changes({"eye_spacing": 1.6, "mouth_width": 0.4})])
    assert 0.45 < shape_from(rows)["mouth_width"] < 0.8


def test_a_profile_is_not_facing(points):
    assert facing(points).tolist() == [1, 1] and facing(turned(points, 85, 0, 0)).tolist() == [0, 0]


def test_the_average_takes_out_pose_and_expression(tmp_path):
    cues, own = normal(0, 4000, len(CUES)).clamp(-2, 2), 0.05 * normal(1, 4000, COUNT)
    measures = torch.cat([3 + own + cues @ normal(2, len(CUES), COUNT), cues], 1)
    average = AverageFace.fit(measures, torch.ones(4000), torch.tensor([-0.4, torch.nan]))
    torch.testing.assert_close(average.departures(measures), own, atol=0.015, rtol=0)
    assert average.neck == pytest.approx(-0.4)


@pytest.mark.parametrize("count", [1, 3, 10])
def test_real_sitters_teach_no_shape(count):
    sets = torch.nn.functional.pad(real_departures(count, 100 * count), (0, 1)).split(count)
    assert not any(map(shape_from, sets))


@given(seed=SEEDS, count=st.integers(3, 10))
def test_what_the_artworks_share_is_learned_despite_a_stray_one(seed, count):
    rows = torch.tensor(changes(DOLL)) + 0.2 * torch.nn.functional.pad(real_departures(seed, count), (0, 1))
    rows[0], rows[:, -1] = 2, torch.nan
    shape = shape_from(rows)
    assert [shape.get(part, 1) for part in PARTS] == pytest.approx([DOLL.get(part, 1) for part in PARTS], rel=0.1)


def test_one_picture_teaches_a_shape_only_if_no_sitter_has_it(faces):
    for face in faces:
        assert learn_shape(to_tensor([face.crop])) == {}
    shape = learn_shape(to_tensor([with_shape(faces[1].crop, DOLL)]))
    assert shape["eye_width"] > 1.2 and shape["mouth_width"] < 0.85 and shape["chin_length"] < 0.9


def test_a_picture_with_no_face_teaches_no_shape():
    pictures = [Image.new("RGB", (256, 256), "tan"), Image.radial_gradient("L").convert("RGB")]
    assert learn_shape(to_tensor(pictures)) == {}
    assert describe_shape({}) == "Face shape: none, so each face keeps its own."


JSON = st.recursive(
    st.none() | st.floats() | st.integers(-(10**400), 10**400) | st.text(),
    lambda x: st.lists(x) | st.dictionaries(st.sampled_from(PARTS), x),
)


@given(JSON | st.dictionaries(st.sampled_from(PARTS), JSON))
def test_any_facts_give_a_usable_shape(shape):
    assert all(abs(x) <= LARGEST_CHANGE for x in changes_of({"shape": shape}))


def test_facts_name_factors():
    assert changes_of({"shape": {"eye_width": 2, "ears": 3}}) == [math.log(2)] + [0] * COUNT


def as_measures(departures):
    return average_face().mean + torch.nn.functional.pad(departures, (0, len(CUES)))


@given(SEEDS)
def test_a_caricature_spares_noses_and_lips_and_never_narrows_eyes(seed):
    change = dict(zip(PROPORTIONS, exaggeration(as_measures(3 * real_departures(seed, 20))).T, strict=True))
    assert not change["nose_width"].any() and not change["lip_height"].any()
    assert change["eye_height"].equal(change["eye_width"]) and change["eye_width"].min() >= 0


@pytest.mark.parametrize("name", SPARED)
def test_nothing_that_goes_with_a_spared_feature_is_exaggerated(name):
    departures = real_departures(0, 4000)
    marked = departures[:, PROPORTIONS.index(name)].argsort()
    least, most = (exaggeration(as_measures(departures[rows])).mean(0) for rows in (marked[:1000], marked[-1000:]))
    assert (most - least).abs().max() < 0.02


def test_a_caricature_enlarges_a_difference_and_leaves_the_average_alone():
    departures, chin = torch.zeros(3, COUNT), PROPORTIONS.index("chin_length")
    departures[:, chin] = torch.tensor([-0.08, 0, 0.08])
    short, usual, long = exaggeration(as_measures(departures))
    assert short[chin] < -0.08 and long[chin] > 0.08 and usual.abs().max() < 1e-5
