"""The SVG for a pen."""

from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from ctlgan_hub import CtlganError
from ctlgan_hub.pictures.paper import background_colour, on_paper
from ctlgan_hub.vectors.plot import Plot
from ctlgan_hub.vectors.plotter import plotter_svg
from tests.vectors.sheets import FINE, doodle, length, noise, plotted, sheet, strokes, tone

SMALL = Plot("64x64", 0.5, 0, max_length=100)  # four pixels of a test's drawing to the millimetre


def test_it_is_strokes_of_one_ink_in_millimetres_and_a_wide_drawing_turns_the_paper():
    root = ElementTree.fromstring(plotter_svg(doodle(0, (256, 128)), Plot("A6", 0.8)))
    assert [root.get(x) for x in ("width", "height", "viewBox")] == ["148mm", "105mm", "0 0 148 105"]
    [group] = root
    assert [group.get(x) for x in ("fill", "stroke", "stroke-width")] == ["none", "#000000", "0.8"]
    assert {(x.tag.partition("}")[2], *x.attrib) for x in group} == {("path", "d")}


def test_a_line_is_one_stroke_along_its_centre():
    ring = sheet(lambda pen: pen.circle((128 * FINE, 128 * FINE), 101 * FINE, outline=0, width=2 * FINE))
    [stroke] = strokes(plotter_svg(ring, SMALL))
    assert np.hypot(*(stroke - 32).T) == pytest.approx(25, abs=0.4)
    assert length([stroke]) == pytest.approx(2 * np.pi * 25, rel=0.03)


def test_lines_that_cross_go_straight_on():
    cross = sheet(lambda pen: [pen.line(x, 0, 2 * FINE) for x in ((100, 200, 900, 800), (100, 800, 900, 200))])
    lines = strokes(plotter_svg(cross, SMALL))
    assert [np.hypot(*(x[-1] - x[0])) for x in lines if length([x]) > 3] == pytest.approx([62, 62], abs=2)


def test_stipple_stays_dots():
    places = range(100, 1000, 100)
    dots = sheet(lambda pen: [pen.circle((x, y), 1.2 * FINE, 0) for x in places for y in places])
    lines = strokes(plotter_svg(dots, SMALL))
    assert len(lines) == 81 and all(0 < np.ptp(x, 0).max() <= 0.51 for x in lines)


@pytest.mark.parametrize("pen", [0.3, 0.6, 1.2])
@pytest.mark.parametrize("grey", [0, 128, 190])
def test_hatching_is_spaced_for_the_pen_and_gives_the_tone(pen, grey):
    square = sheet(lambda x: x.rectangle((112, 112, 912, 912), grey))
    svg, ink = plotter_svg(square, Plot("64x64", pen, 0, 100)), 1 - grey / 255
    assert tone(plotted(svg, (0, 0, 64), square.size), 0)[48:-48, 48:-48].mean() == pytest.approx(ink, abs=0.08)
    assert length(strokes(svg)) < 1.25 * ink * 50**2 / pen + 200


@pytest.mark.parametrize("seed", range(3))
def test_at_the_pens_width_it_looks_like_the_drawing(seed):
    drawing = doodle(seed, greys=(0, 150))
    shown = plotted(plotter_svg(drawing, SMALL), (0.25, 0.25, 63.5), drawing.size)
    assert np.corrcoef(tone(shown, 3).ravel(), tone(drawing, 3).ravel())[0, 1] > 0.95


def test_the_papers_colour_is_not_drawn():
    svgs = [plotter_svg(on_paper(doodle(0), background_colour(x)), SMALL) for x in (None, "transparent", "tan")]
    assert svgs[0] == svgs[1] and length(strokes(svgs[2])) == pytest.approx(length(strokes(svgs[0])), rel=0.02)


def test_the_pen_travels_little():
    lines = strokes(plotter_svg(noise(256, 2), SMALL))
    shuffled = [lines[x] for x in np.random.default_rng(0).permutation(len(lines))]
    ours, unordered = (sum(np.hypot(*(b[0] - a[-1])) for a, b in pairwise(x)) for x in (lines, shuffled))
    assert ours < 0.1 * unordered


def test_a_black_a4_takes_under_25_m_and_is_hatched_all_over():
    lines = strokes(plotter_svg(sheet(lambda pen: pen.rectangle((8, 8, 840, 1188), 0), (210, 297)), Plot()))
    assert 22_000 < length(lines) < 25_000
    assert np.ptp([x.mean(0).sum() for x in lines]) > 380


def test_a_short_plot_spends_its_line_on_a_pupil_and_a_thin_line_and_not_on_pinholes():
    def draw(pen):
        pen.rectangle((0, 500, 1024, 1024), 0), pen.circle((200, 200), 50, 0), pen.line((400, 200, 900, 200), 0, 6)
        for x, y in np.mgrid[40:1000:30, 540:1000:30].reshape(2, -1).T.tolist():
            pen.circle((x, y), 4, 255)

    shown = tone(plotted(plotter_svg(sheet(draw), Plot("64x64", 0.5, 0, 2)), (0.25, 0.25, 63.5), (256, 256)), 0)
    assert shown[43:57, 43:57].mean() > 0.9 and shown[47:53, 110:215].max(0).min() > 0.5
    assert 0.3 < shown[140:240].mean() < 0.6


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 99),
    size=st.tuples(st.integers(1, 99), st.integers(1, 99)),
    sides=st.tuples(st.integers(40, 70), st.integers(40, 70)),
    pen=st.floats(0.4, 5),
    margin=st.floats(0, 10),
    metres=st.floats(0.1, 3),
)
def test_ink_stays_inside_the_margin_and_the_length(seed, size, sides, pen, margin, metres):
    lines = strokes(plotter_svg(doodle(seed, size, (0, 150)), Plot("{}x{}".format(*sides), pen, margin, metres)))
    clear = margin + pen / 2 - 0.01
    assert all((x >= clear).all() and (x <= np.array(sides) - clear).all() for x in lines)
    assert length(lines) <= 1000 * metres


def test_a_blank_sheet_has_no_strokes():
    assert not strokes(plotter_svg(Image.new("RGB", (64, 64), "white"), SMALL))


@pytest.mark.parametrize(
    "options",
    [
        *({"paper": x} for x in ("a44", "10x300", "300x9999", None)),
        *({"pen": x} for x in (0, 6, float("nan"), "thin")),
        *({"margin": x} for x in (-1, 96)),
        {"max_length": 0},
    ],
)
def test_a_bad_setting_is_named(options):
    with pytest.raises(CtlganError, match=f"{next(iter(options))}=. must be"):
        Plot(**options)
