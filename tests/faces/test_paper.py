"""Telling a drawing from a picture with nothing drawn in it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from ctlgan_hub import DrawingPipeline
from ctlgan_hub.faces.paper import is_blank

scenes = st.tuples(st.integers(10, 200), st.integers(0, 25), st.integers(-30, 30), st.integers(260, 460))


def photographed(sheet, table, grain, angle, side):
    """A sheet on a wooden table, lit from one side, with a camera's noise."""
    random = np.random.default_rng(0)
    picture = Image.fromarray(np.tile(table + grain * random.normal(size=(600, 1)), 800).clip(0, 255).astype(np.uint8))
    sheet = sheet.convert("LA").resize((side, side)).rotate(angle, Image.Resampling.BICUBIC, expand=True)
    picture.paste(sheet, ((800 - sheet.width) // 2, (600 - sheet.height) // 2), sheet)
    lit = np.asarray(picture) * np.linspace(0.7, 0.95, 800) + random.normal(0, 4, (600, 800))
    return Image.fromarray(lit.clip(0, 255).astype(np.uint8))


@pytest.fixture(scope="module")
def drawings(astronaut):
    pipe, smiley = DrawingPipeline.from_pretrained(), Image.new("L", (256, 256), 255)
    for box in ((30, 20, 226, 236), (80, 90, 100, 110), (156, 90, 176, 110), (90, 160, 166, 190)):
        ImageDraw.Draw(smiley).ellipse(box, outline=0, width=2)
    face = pipe.prepare(astronaut)
    return [smiley, *(pipe.render(face, pipe.encode_reference(x))[0] for x in ("soft-pencil", "fine-line", "woodcut"))]


@pytest.mark.parametrize("colour", ["black", "#0a0a0a", "grey", "beige", "white"])
def test_a_picture_of_one_colour_is_blank(colour):
    assert is_blank(Image.new("RGB", (300, 200), colour))


@given(scenes)
def test_a_sheet_on_a_table_is_blank_until_it_is_drawn_on(drawings, scene):
    assert is_blank(photographed(Image.new("L", (8, 8), 255), *scene))
    assert not any(is_blank(photographed(drawing, *scene)) for drawing in drawings)
