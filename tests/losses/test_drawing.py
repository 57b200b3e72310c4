"""The paper, the losses and the networks of APDrawing, one at a time."""

import math

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from ctlgan_hub import DrawingGenerator, ModelError, StyleBank
from ctlgan_hub.faces.paper import clean_paper
from ctlgan_hub.losses import drawing as paper
from ctlgan_hub.losses.matching import CueWeights, match_references
from ctlgan_hub.losses.underdrawing import ToneUnderdrawing
from ctlgan_hub.metrics.drawing import ink_coverage, own_reference_share, phone_photo
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.drawing.critics import DrawingCritic


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_cleaning_removes_tint_and_shade_but_keeps_lines_and_solid_black():
    sheet = Image.new("RGB", (256, 256), "white")
    pen = ImageDraw.Draw(sheet)
    pen.rectangle((20, 20, 140, 140), "black")
    pen.line((10, 200, 246, 200), (128, 128, 128), 2)
    cleaned, original = np.asarray(clean_paper(phone_photo(sheet))), np.asarray(sheet)
    assert cleaned[original == 255].min() >= 250
    assert cleaned[original == 0].max() == 0
    assert np.abs(cleaned[original == 128] - 128.0).max() < 20


def test_contrastive_loss_is_info_nce():
    features = torch.tensor([[1.0, 0], [1, 0], [0, 1], [0, 1]])
    loss = paper.contrastive_loss(features, torch.tensor([0, 0, 1, 1]), 0.5)
    assert float(loss) == pytest.approx(-math.log(math.exp(2) / (math.exp(2) + 2)), rel=1e-5)


def test_truncation_leaves_64_levels_and_passes_the_gradient():
    ramp = torch.linspace(-1, 1, 1000, requires_grad=True)
    rounded = paper.truncate(ramp)
    rounded.sum().backward()
    assert len(rounded.detach().round(decimals=4).unique()) == 64
    assert ramp.grad.eq(1).all()


def test_edges_mark_a_step_and_ignore_brightness():
    step = torch.zeros(1, 3, 16, 16)
    step[..., 8:] = 0.5
    found = paper.edges(step)
    assert found[..., 8].max() < 0 < found[..., 2].min()
    assert torch.allclose(found, paper.edges(step - 0.4), atol=1e-4)


def test_a_centre_has_cosine_one_with_itself():
    bank = StyleBank(depth=1)
    assert torch.allclose(bank.code(3 * bank.centres).diagonal(), torch.ones(10))


def test_the_papers_extractor_ends_at_the_13th_convolution_of_vgg19():
    bank = StyleBank("vgg19", 13, feature_size=0)
    assert sum(isinstance(layer, torch.nn.Conv2d) for layer in bank.layers) == 13
    assert bank.features(torch.zeros(1, 3, 32, 32)).shape == (1, 512)
    with pytest.raises(ModelError, match="from 1 to 13"):
        StyleBank("vgg16", 14)


@pytest.mark.parametrize("grey", [True, False])
def test_only_the_colour_ablation_sees_colour(grey):
    generator, codes = DrawingGenerator(widths=(8, 8), depth=1, latent_size=8, grey=grey), torch.randn(1, 10)
    photo = torch.rand(1, 3, 32, 32)
    tinted = photo + torch.randn(32, 32) * torch.tensor([0.587, -0.299, 0])[:, None, None]
    assert torch.allclose(generator(photo, codes, 0), generator(tinted, codes, 0), atol=1e-3) == grey


def test_the_style_head_shares_the_global_blocks_and_never_sees_the_code():
    drawings, codes = torch.randn(2, 1, 64, 64), torch.randn(2, 10)
    critic = DrawingCritic([drawings], [(8, 8)], 0, 10, conditional=True).eval()
    first, second = critic([drawings], codes), critic([drawings], -codes)
    assert first.codes.equal(second.codes) and not first.whole[0].equal(second.whole[0])
    first.codes.sum().backward()
    assert all(p.grad is not None for p in critic.whole[0].blocks.parameters())
    assert all(p.grad is None for p in critic.parts.parameters())


def test_each_cell_is_matched_within_its_own_reference():
    keys, cues, order = torch.randn(2, 1024, 64), [torch.zeros(2, 1024, 1)] * 3, torch.randperm(1024)
    matches = match_references(keys[:, order], cues, keys, cues, CueWeights(1, 1, 1))
    assert matches.equal(torch.cat([order, order + 1024]))


def test_an_underdrawing_takes_its_references_ink_and_clears_the_background():
    regions = torch.zeros(14, len(Region), 16, 16)
    regions[:, Region.HAIR, :, :8] = regions[:, Region.BACKGROUND, :, 8:] = 1
    kinds = (torch.arange(14) >= 7).float()
    drawings = (0.6 - 1.4 * kinds)[:, None, None, None].expand(-1, 1, 64, 64)
    drawings = torch.cat([drawings[..., :32], torch.ones(14, 1, 64, 32)], 3)
    photos = 2 * torch.rand(2, 1, 64, 64) - 1
    underdrawings = ToneUnderdrawing(drawings, kinds[:, None], regions, photos, regions[:2])
    targets, _ = underdrawings(photos, regions[:2], drawings[[0, 13]], kinds[[0, 13], None])
    assert targets[..., :20].mean((1, 2, 3)).tolist() == pytest.approx([0.6, -0.8], abs=0.03)
    assert targets[..., 44:].min() > 0.97


def test_style_measures():
    assert ink_coverage(Image.new("L", (4, 4), 51)) == pytest.approx(0.8)
    distances = torch.tensor([[1.0, 0, 2], [0, 3, 2], [5, 5, 1]])
    assert own_reference_share(distances, torch.arange(3), torch.tensor([0, 0, 1])) == 0.75
