"""Flows, screens and measures, on patterns whose answers are known."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

from ctlgan_hub.pen import screens
from ctlgan_hub.pen.flow import Flow, orientation
from ctlgan_hub.pen.greys import steepened
from ctlgan_hub.pen.maps import smooth, without_specks
from ctlgan_hub.pen.marks import line_width, measure, mid_greys

quick = settings(max_examples=15, deadline=None, derandomize=True)
ANGLES = st.floats(0, math.pi)
SHAPE = (96, 160)
INSIDE = np.s_[30:-30, 30:-30]


def seeded():
    return np.random.default_rng(0)


def distances(angle):
    """Signed, from a line through the middle."""
    y, x = (np.arange(side, dtype=np.float32) - side / 2 for side in SHAPE)
    return x * math.cos(angle) + y[:, None] * math.sin(angle)


def flow_of(picture):
    return Flow(smooth(orientation(picture), 3))


@pytest.mark.parametrize("sigma", [0.7, 2, 3, 9])
def test_smoothing_is_a_gaussian_at_any_width(sigma):
    picture = seeded().random((95, 121), np.float32)
    np.testing.assert_allclose(smooth(picture, sigma)[INSIDE], ndimage.gaussian_filter(picture, sigma)[INSIDE], 0.02)


@quick
@given(ANGLES)
def test_combing_keeps_stripes_and_removes_noise(angle):
    stripes, noise = np.sin(distances(angle) / 3), seeded().standard_normal(SHAPE, np.float32)
    assert (flow_of(stripes).along(stripes + noise, [9, 4, 2]) - stripes)[INSIDE].std() < 0.25


@quick
@given(ANGLES)
def test_a_crest_is_found_between_pixels(angle):
    away = abs(distances(angle) + 0.3)
    ridge = np.exp(-(away**2) / 50)
    error = flow_of(ridge).from_crest(ridge, 1.5) - away
    assert abs(error[INSIDE][away[INSIDE] < 1.5]).max() < 0.35


@quick
@given(ANGLES)
def test_strands_run_along_the_flow(angle):
    stripes = np.sin(distances(angle) / 3)
    strands = screens.strands(screens.noise(SHAPE, 2.5, seeded()), flow_of(stripes), 2.5, 1)
    ours, wanted = (complex(*orientation(x).mean((0, 1))) for x in (strands, stripes))
    assert abs(np.angle(ours / wanted)) < 0.2


@pytest.mark.parametrize("tone", [0.2, 0.5, 0.8])
def test_every_screen_inks_about_as_much_as_the_tone(tone):
    stripes = np.sin(distances(1) / 3)
    for screen in (
        screens.strands(screens.noise(SHAPE, 2.5, seeded()), flow_of(stripes), 2.5, 1),
        screens.rulings(0 * stripes, 7),
        screens.stipple(SHAPE, 5.2, seeded()),
    ):
        assert screen.shape == SHAPE and (screen < tone).mean() == pytest.approx(tone, abs=0.16)


@given(st.floats(0.5, 3))
def test_contrast_keeps_the_order_of_tones_and_the_last_strands(contrast):
    tones = steepened(np.linspace(0, 1, 11, dtype=np.float32), contrast)
    assert tones[0] == 0 and tones[-1] == 1 and (np.diff(tones) >= 0).all()
    assert tones[1] > 0.09 and tones[-2] < 0.91


def test_specks_go_and_a_faint_end_of_a_line_stays():
    ink = np.zeros((20, 40), np.float32)
    ink[5, :30], ink[5, 30:] = 1, 0.1
    line = ink.copy()
    ink[12:14, 8:10] = 1
    assert (without_specks(ink, ink, 10) == line).all()


def ruled(width, ink=0, side=256):
    sheet = Image.new("L", (side, side), 255)
    for x in range(0, side, side // 16):
        ImageDraw.Draw(sheet).rectangle((x, 0, x + width - 1, side), ink)
    return sheet


@pytest.mark.parametrize("width", [2, 4, 8])
def test_line_width_depends_on_neither_the_ink_nor_the_size(width):
    for sheet in (ruled(width), ruled(width, 128), ruled(4 * width, side=1024)):
        assert line_width(sheet) == pytest.approx(width, rel=0.1)


def test_black_is_solid_and_grey_is_soft():
    black, grey, blank = measure(ruled(12)), measure(ruled(12, 128)), measure(ruled(1, 255))
    assert black.solid > 0.7 and black.soft == black.greys == 0 == grey.solid
    assert grey.soft > 0.7 and mid_greys(ruled(12, 128)) == 0.75
    assert not any(blank)
