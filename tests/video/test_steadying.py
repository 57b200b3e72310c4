"""The steadier, with a painter that adds new grain each time, and the camera's easing."""

from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage import data

from ctlgan_hub.faces.camera import Easing
from ctlgan_hub.pipelines.steadying import Painting, Steadier

SCENE = np.asarray(Image.fromarray(data.astronaut()).resize((256, 256)))


def steadied(frames):
    steadier, random, paintings = Steadier(frames[0].shape[1::-1]), np.random.default_rng(0), []

    def paint(frame):
        paintings.append((frame + random.normal(0, 12, frame.shape)).clip(0, 255).astype(np.uint8))
        return Painting(paintings[-1], np.ones((4, 4), np.float32))

    results = [steadier(x, i / 30, lambda x=x: paint(x), i == 0).astype(int) for i, x in enumerate(frames)]
    return results, len(paintings)


def test_a_still_clip_with_sensor_noise_is_painted_once_and_stays():
    noise = np.random.default_rng(1).normal(0, 3, (20, *SCENE.shape))
    results, count = steadied(list((SCENE + noise).clip(0, 255).astype(np.uint8)))
    assert count == 1 and (results[0] == results[-1]).all()


def test_grain_moves_with_a_pan_and_is_not_dulled():
    frames = [SCENE[:192, 2 * i : 2 * i + 192] for i in range(24)]
    results, _ = steadied(frames)
    errors = [abs(after[:, :-2] - before[:, 2:]).mean() for before, after in pairwise(results)]
    one_by_one = 2 * 12 / np.pi**0.5
    assert np.mean(errors) < one_by_one / 3 and 9 < (results[-1] - frames[-1]).std() < 15


def test_what_leaves_has_no_ghost_and_the_rest_keeps_its_paint():
    frames = [SCENE.copy() for _ in range(16)]
    for i, frame in enumerate(frames[:8]):
        frame[170:220, 20 + 15 * i : 70 + 15 * i] = (0, 255, 0)
    results, _ = steadied(frames)
    blocks = (results[-1] - SCENE).reshape(32, 8, 32, 8, 3).mean((1, 3))
    assert abs(blocks).max() < 20 and (results[-1][:120] == results[0][:120]).all()


def test_a_slow_fade_is_followed():
    frames = [(SCENE * (1 - i / 120)).astype(np.uint8) for i in range(60)]
    assert abs(steadied(frames)[0][-1].mean() - frames[-1].mean()) < 10


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.floats(-100, 100), min_size=2, max_size=30))
def test_easing_never_overshoots_and_comes_to_rest_within_its_slack(wanted):
    ease = Easing()
    path = [ease(np.array([x]), 2.0, i / 30, False)[0] for i, x in enumerate(wanted + wanted[-1:] * 90)]
    assert min(wanted) <= min(path) and max(path) <= max(wanted)
    assert path[-1] == path[-10] and abs(path[-1] - wanted[-1]) < 2.1
