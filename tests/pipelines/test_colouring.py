import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ctlgan_hub import Look, PortraitPipeline, load_style
from ctlgan_hub.metrics.sitter import colouring
from ctlgan_hub.pictures.tensors import luminance
from ctlgan_hub.pipelines.colouring import with_colouring
from ctlgan_hub.pipelines.groups import Group

DARK_SKIN, PALE_PAINT = (105, 68, 50), (245, 215, 200)


def flat(colour):
    return (torch.tensor(colour) / 127.5 - 1).view(1, 3, 1, 1).repeat(1, 1, 64, 64)


def coloured(painting, colour, group=Group.SKIN, amount=1.0):
    """In levels. The top rows are a white background, which also sets the photo's exposure."""
    masks, photo = torch.zeros(1, len(Group), 64, 64), flat(colour)
    masks[:, group, 8:], masks[:, Group.BACKGROUND, :8], photo[:, :, :8] = 1, 1, 1
    return (with_colouring(painting, photo, masks, amount)[0].permute(1, 2, 0) + 1) * 127.5


def shaded(colour):
    """With mid-tones, so that it is not taken for flat ink."""
    return (flat(colour) + 1) * torch.linspace(0.8, 1, 64) - 1


@given(level=st.integers(70, 200), amount=st.floats(0, 1))
def test_skin_moves_towards_the_sitters_and_the_background_stays(level, amount):
    painting, skin = shaded(PALE_PAINT), tuple(level * x for x in (1.2, 0.9, 0.72))
    none, some, whole = (coloured(painting, skin, amount=x) for x in (0, amount, 1))
    assert torch.allclose(none, (painting[0].permute(1, 2, 0) + 1) * 127.5, atol=0.01)
    assert torch.allclose(some[:8], none[:8], atol=0.01)
    assert whole[8:].mean() - 1 <= some[8:].mean() <= none[8:].mean() + 1
    assert (whole[8:].mean((0, 1)) - torch.tensor(skin)).abs().max() < 36


def test_a_green_shadow_and_black_lines_stay():
    painting = shaded(PALE_PAINT)
    painting[:, :, 20:30, 20:30], painting[:, :, 40] = flat((110, 180, 110))[:, :, :10, :10], -1
    result = coloured(painting, DARK_SKIN)
    assert result[25, 25, 1] > result[25, 25, 0] and result[50, 25, 0] > result[50, 25, 1] + 20
    assert result[40].max() < 10


def test_grey_takes_only_lightness_and_flat_ink_nothing():
    grey = coloured(luminance(shaded(PALE_PAINT)).repeat(1, 3, 1, 1), DARK_SKIN)
    assert (grey.amax(2) - grey.amin(2)).max() < 0.1 and grey[8:].mean() < 150
    ink = flat((255, 255, 255))
    ink[:, :, ::4] = -1
    assert coloured(ink, DARK_SKIN).round().unique().tolist() == [0, 255]


def test_sunglasses_that_a_style_adds_are_not_recoloured():
    painting = shaded((150, 110, 90))
    painting[:, :, 20:44, 8:56] = flat((15, 20, 35))[:, :, :24, :48]
    result = coloured(painting, (235, 190, 165))
    assert (result[32, 32] - torch.tensor([15, 20, 35])).abs().max() < 3 and result[56, 32, 0] > 190


@pytest.mark.parametrize(("group", "colour"), [(Group.HAIR, (215, 185, 120)), (Group.CLOTHES, (30, 40, 90))])
def test_fair_hair_and_a_navy_suit_keep_their_colours(group, colour):
    result = coloured(shaded((140, 110, 90)), colour, group)[16:].mean((0, 1))
    assert (result - torch.tensor(colour)).abs().max() < 40
    assert (result[0] > result[2]) == (colour[0] > colour[2])


def test_cartoon_paints_dark_skin_dark_unless_told_not_to(faces_folder):
    pixels = np.asarray(Image.open(f"{faces_folder}/0.png")) / 255
    darker = 0.6 * pixels**1.6
    darker[:40, :40] = 1  # a highlight, so that this is not just a dim photo
    face, pipe = Image.fromarray((255 * darker).astype(np.uint8)), PortraitPipeline.from_style("cartoon")
    kept, pale = (pipe(face, aligned=True, size=256, keep_tone=x).images for x in (None, 0))
    assert colouring([face], kept)["lightening"] < 12 < 20 < colouring([face], pale)["lightening"]


def test_a_style_may_name_its_own_default():
    style = load_style("cartoon")
    assert Look().tone(style) == 1 and Look().tone(load_style(None)) == 0
    style.facts = {"keep_tone": 0.25}
    assert Look().tone(style) == 0.25 and Look(keep_tone=1).tone(style) == 1


def test_fair_hair_that_is_painted_dark_gets_its_light_and_shade_back():
    masks, locks = torch.zeros(1, len(Group), 64, 64), (torch.arange(64) // 8 % 2).float()
    masks[:, Group.HAIR] = 1
    photo = flat((200, 180, 150)) + 0.4 * locks

    def contrast(paint):
        rows = luminance(with_colouring(shaded(paint), photo, masks, 1.0))[0, 0, 32]
        return rows[28] - (rows[20] + rows[36]) / 2

    assert contrast((80, 60, 50)) > 0.2 and abs(contrast((250, 230, 200))) < 0.03
