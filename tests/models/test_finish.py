"""The canvas and the finish, in the built-in styles that have them."""

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageChops, ImageStat

from ctlgan_hub import PortraitPipeline, built_in_styles, load_style
from ctlgan_hub.metrics.style import fine_detail
from ctlgan_hub.models.ctlgan.canvas import SIDE, Canvas
from ctlgan_hub.pictures.tensors import to_tensor

FINISHED = [name for name, facts in built_in_styles().items() if facts["config"].get("finish_scale", 1) > 1]


@given(height=st.integers(1, 60), width=st.integers(1, 60), seed=st.integers(0, 99))
def test_a_canvas_hides_all_of_the_background_and_nothing_else(height, width, seed):
    torch.manual_seed(seed)
    canvas, noise, (first, second) = Canvas(4, 3), torch.randn(1, 1, 4, 4), torch.randn(2, 1, 4, height, width)
    everywhere = torch.ones(1, 1, 8 * height, 8 * width)
    hidden = canvas(first, everywhere, noise)
    torch.testing.assert_close(hidden, canvas(second, everywhere, noise))
    torch.testing.assert_close(hidden[..., SIDE:], hidden[..., : max(width - SIDE, 0)])
    torch.testing.assert_close(canvas(first, 0 * everywhere, noise), first)


@pytest.mark.parametrize("name", FINISHED)
def test_a_canvas_and_a_finish_take_under_a_third_of_a_megabyte(name):
    style = load_style(name)
    assert 2 * sum(x.numel() for x in [*style.canvas.parameters(), *style.finish.parameters()]) < 300_000


def test_a_large_portrait_is_the_small_one_with_finer_detail(astronaut):
    pipe = PortraitPipeline.from_style("van-gogh", "cpu")
    small, large = (to_tensor(pipe(astronaut, frame="face", size=side).images) for side in (256, 1024))
    assert (F.avg_pool2d(large, 4) - small).abs().mean() < 0.03
    assert fine_detail(large) > 2 * fine_detail(F.interpolate(small, 1024, mode="bicubic"))


def test_the_seed_moves_the_background_and_the_photos_own_is_not_painted(hopper):
    pipe, recoloured = PortraitPipeline.from_style("pointillist", "cpu"), hopper.copy()
    recoloured.paste(Image.new("RGB", (90, 120), "green"), (hopper.width - 90, 0))

    def corner(photo, seed):
        portrait = pipe(photo, aligned=True, size=256, seed=seed).images[0]
        return portrait.crop((226, 0, 256, 30))

    def difference(first, second):
        return max(ImageStat.Stat(ImageChops.difference(first, second)).mean)

    assert difference(corner(hopper, 0), corner(recoloured, 0)) < 3 < difference(corner(hopper, 0), corner(hopper, 1))
