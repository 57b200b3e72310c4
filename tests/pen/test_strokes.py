"""Flows, screens and measures, on patterns whose answers are known."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

from ctlgan_hub.pen import screens
from ctlgan_hub.pen.flow import Flow, orientation, smooth
from ctlgan_hub.pen.lines import without_specks
from ctlgan_hub.pen.marks import line_width, measure, mid_greys

quick = settings(max_examples=15, deadline=None, derandomize=True)
ANGLES = st.floats(0, math.pi)
SIZE = (160, 96)
INSIDE = np.s_[0, 0, 30:-30, 30:-30]


def seeded():
    return torch.Generator().manual_seed(0)


def distances(angle):
    """Signed, from a line through the middle."""
    x, y = (torch.arange(side) - side / 2 for side in SIZE)
    return (x * math.cos(angle) + y[:, None] * math.sin(angle))[None, None]


def flow_of(picture):
    return Flow(smooth(orientation(picture), 3), SIZE)


def test_smoothing_is_a_gaussian():
    picture = torch.rand(1, 1, 40, 50, generator=seeded())
    np.testing.assert_allclose(
        smooth(picture, 2)[0, 0], ndimage.gaussian_filter(picture[0, 0], 2, mode="nearest"), 0.01
    )


@quick
@given(ANGLES)
def test_combing_keeps_stripes_and_removes_noise(angle):
    stripes, noise = (distances(angle) / 3).sin(), torch.randn(1, 1, *SIZE[::-1], generator=seeded())
    assert (flow_of(stripes).along(stripes + noise, [9, 4, 2]) - stripes)[INSIDE].std() < 0.25


@quick
@given(ANGLES)
def test_a_crest_is_found_between_pixels(angle):
    away = distances(angle) + 0.3
    ridge = (-away.square() / 50).exp()
    error = flow_of(ridge).from_crest(ridge, 1.5) - away.abs()
    assert error[INSIDE][away[INSIDE].abs() < 1.5].abs().max() < 0.35


@quick
@given(ANGLES)
def test_strands_run_along_the_flow(angle):
    stripes = (distances(angle) / 3).sin()
    strands = screens.strands(screens.noise(stripes, 2.5, seeded()), flow_of(stripes), 2.5, 1)
    ours, wanted = (orientation(x).mean((0, 2, 3)) for x in (strands, stripes))
    assert torch.cosine_similarity(ours, wanted, 0) > 0.98


@pytest.mark.parametrize("tone", [0.2, 0.5, 0.8])
def test_every_screen_inks_about_as_much_as_the_tone(tone):
    stripes = (distances(1) / 3).sin()
    for screen in (
        screens.strands(screens.noise(stripes, 2.5, seeded()), flow_of(stripes), 2.5, 1),
        screens.rulings(0 * stripes, 7),
        screens.stipple(SIZE, 5.2, seeded()),
    ):
        assert screen.shape == stripes.shape and (screen < tone).float().mean() == pytest.approx(tone, abs=0.16)


def test_specks_go_and_a_faint_end_of_a_line_stays():
    ink = torch.zeros(1, 1, 20, 40)
    ink[..., 5, :30], ink[..., 5, 30:] = 1, 0.1
    line = ink.clone()
    ink[..., 12:14, 8:10] = 1
    assert without_specks(ink, ink, 10).equal(line)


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
