"""The first release's pictures, from the calls that the changelog says give them. They are stored at half size."""

import numpy as np
import pytest
from PIL import Image

from ctlgan_hub import DrawingPipeline, PortraitPipeline
from tests.support import FIXTURES
from tests.support.first_styles import FIRST_STYLES, first_style

STORED = FIXTURES / "pictures_v1"
UPGRADE_STEP = {"frame": "face", "size": 256, "keep_tone": 0}
CALLS = {
    **{style: (style, {}) for style in FIRST_STYLES},
    "controls": ("renoir", {"strength": 0.8, "keep_colours": True, "blend_with": "sketch", "seed": 3, "w_scale": 0.8}),
}


def decibels_from_stored(name, picture):
    error = np.asarray(picture.reduce(2), float) - np.asarray(Image.open(STORED / f"{name}.png"))
    return 10 * np.log10(255**2 / (np.mean(error**2) + 1e-9))


@pytest.mark.parametrize("name", CALLS)
def test_a_portrait_is_as_it_was(astronaut, name):
    style, options = CALLS[name]
    options = {key: first_style(x) if key == "blend_with" else x for key, x in options.items()}
    [portrait] = PortraitPipeline.from_style(first_style(style), "cpu")(astronaut, **UPGRADE_STEP, **options).images
    assert decibels_from_stored(name, portrait) > 35


def test_without_its_pen_a_drawing_is_as_it_was(astronaut):
    pipe = DrawingPipeline.from_pretrained(device="cpu")
    pipe.generator.partners = {"encoder": pipe.generator.encoder}
    [drawing] = pipe(astronaut, 3, blend_with=7, frame="face", size=256).images
    assert decibels_from_stored("drawing", drawing) > 35
