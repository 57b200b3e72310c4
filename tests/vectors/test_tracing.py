"""The ordinary SVG."""

from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from ctlgan_hub.pictures.paper import background_colour, on_paper
from ctlgan_hub.vectors.tracing import traced_svg
from tests.vectors.sheets import doodle, filled, noise, sheet, tone


def fills(svg):
    return [x.get("fill") for x in ElementTree.fromstring(svg)]


@pytest.mark.parametrize(
    ("background", "wanted"),
    [("transparent", ["#000000"]), (None, ["#ffffff", "#000000"]), ("#f4ecd8", ["#f4ecd8", "#000000"])],
)
def test_black_and_white_is_one_ink_on_the_paper_that_was_asked_for(background, wanted):
    assert fills(traced_svg(on_paper(doodle(0), background_colour(background)))) == wanted


@pytest.mark.parametrize("background", [None, "transparent"])
@pytest.mark.parametrize("greys", [(0,), (73, 146, 219)])
def test_it_looks_like_the_drawing(background, greys):
    drawing = doodle(1, (192, 256), greys)
    svg = traced_svg(on_paper(drawing, background_colour(background)))
    root = ElementTree.fromstring(svg)
    assert [root.get(x) for x in ("width", "height", "viewBox")] == ["192", "256", "0 0 3072 4096"]
    assert len(fills(svg)) <= 8
    assert np.abs(tone(filled(svg, drawing.size), 1) - tone(drawing, 1)).mean() < 0.01


def test_a_faint_line_among_black_ones_is_kept():
    drawing = sheet(
        lambda pen: [pen.rectangle((0, 0, 4096, 999), 0), pen.line((0, 2004, 4096, 2004), 165, 8)], (1024, 1024)
    )
    svg = traced_svg(drawing)
    assert fills(svg) == ["#ffffff", "#000000"] and svg.count("z") == 2


@pytest.mark.parametrize("grain", [0.5, 3])
def test_even_noise_is_under_300_kb(grain):
    svg = traced_svg(noise(1024, grain))
    assert 1000 < len(svg) < 300_000 and len(fills(svg)) <= 8


@pytest.mark.parametrize("size", [(1, 1), (16, 5), (3000, 1)])
def test_a_blank_sheet_of_any_size_is_only_paper(size):
    assert fills(traced_svg(Image.new("RGB", size, "white"))) == ["#ffffff"]
