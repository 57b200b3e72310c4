"""Each loss against a value worked out another way: by hand, in plain loops, or by the lpips package."""

import math

import lpips as reference
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from scipy.special import rel_entr, softmax

from ctlgan_hub.faces.regions import UNLABELLED
from ctlgan_hub.losses import adversarial, inversion, strokes, triplet
from ctlgan_hub.losses.base import parsing_loss
from ctlgan_hub.losses.divergence import kl_loss
from ctlgan_hub.losses.likeness import content_loss, damp_teeth_and_glasses, detail_loss
from ctlgan_hub.losses.matching import nearest_both_ways
from ctlgan_hub.losses.perceptual import lpips, unit
from ctlgan_hub.losses.texture import MeanGram, grams
from ctlgan_hub.losses.underdrawing import hinge_loss, line_loss
from ctlgan_hub.metrics.style import Clusters
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.features.vgg import Vgg
from ctlgan_hub.pictures.tensors import clamped
from tests.support.small import whole_vgg_init


def draw(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def test_lpips_and_the_papers_modified_lpips_match_the_package(vgg_file, monkeypatch):
    monkeypatch.setattr(Vgg, "__init__", whole_vgg_init)
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")  # the package's own weights are an old pickle
    package, vgg = reference.LPIPS(net="vgg", pnet_rand=True, verbose=False), Vgg(vgg_file)
    weights = load_file(vgg_file)
    package.net.load_state_dict({key: weights["features." + key.split(".", 1)[1]] for key in package.net.state_dict()})
    first, second = draw(2, 2, 3, 32, 32).tanh()
    with torch.no_grad():
        total, layers = package(first, second, retPerLayer=True)
    torch.testing.assert_close(lpips(vgg(first), vgg(second), vgg.calibration), total.flatten())
    modified = triplet.distance(*(triplet.embed(vgg(x), vgg.calibration) for x in (first, second)))
    torch.testing.assert_close(modified, (total - layers[3]).flatten())


def test_a_dead_feature_vector_has_a_finite_gradient():
    features = torch.zeros(1, 4, 2, 2, requires_grad=True)
    unit(features).sum().backward()
    assert features.grad.isfinite().all()


@given(count=st.integers(1, 4), earlier=st.integers(1, 2), seed=st.integers(0, 99))
def test_equation_4_is_the_mean_distance_to_the_other_sources(count, earlier, seed):
    anchors, targets = draw(count + earlier, 6, seed=seed), draw(count, 6, seed=seed + 100)
    expected = [
        np.mean([float((anchor - target).square().sum()) for j, anchor in enumerate(anchors) if j != i])
        for i, target in enumerate(targets)
    ]
    layers = [x[:, :, None, None].split(3, 1) for x in (anchors, targets)]
    np.testing.assert_allclose(triplet.negative_distance(*layers), expected, 1e-4)
    halved = triplet.negative_distance(*layers, torch.full((count, 1, 4, 4), 0.5))
    np.testing.assert_allclose(2 * halved, expected, 1e-4)


def test_equation_15():
    positive, negative = torch.tensor([0.4, 0.1]), torch.tensor([0.7, 2.5])
    assert triplet.triplet_loss(positive, negative, 1.5, 2) == pytest.approx((0.6 - 0.7 + 2 + 0) / 2)


@given(count=st.integers(3, 6), seed=st.integers(0, 99))
def test_equations_5_to_7(count, seed):
    source, target = ([draw(count, size, seed=seed + size + offset) for size in (3, 5)] for offset in (0, 200))

    def distribution(rows, i):
        return softmax([float(torch.cosine_similarity(rows[i], rows[j], 0)) for j in range(count) if j != i])

    pairs = zip(source, target, strict=True)
    total = sum(rel_entr(distribution(s, i), distribution(t, i)).sum() for s, t in pairs for i in range(count))
    assert float(kl_loss(source, target)) == pytest.approx(total / (count * (count - 1)), abs=1e-6)
    assert float(kl_loss(source, source)) == pytest.approx(0, abs=1e-7)


def test_the_logistic_loss_ignores_padding():
    real, fake = torch.tensor([[[[math.log(3), -50.0]] * 2]]), torch.full((1, 1, 2, 2), math.log(4))
    valid = torch.tensor([[[[1.0, 0.0]] * 2]])
    assert adversarial.generator_loss([fake]) == pytest.approx(math.log(5 / 4))
    assert adversarial.discriminator_loss([real], [fake], valid) == pytest.approx(math.log(4 / 3) + math.log(5))


def test_equations_9_to_11():
    path1 = inversion.path1_loss(torch.zeros(1, 3, 2, 2), torch.full((1, 3, 2, 2), 0.5), torch.tensor([0.25]))
    z_predict = inversion.z_predict_loss(torch.zeros(1, 1), torch.tensor([[[0.5], [-3.0]]]))
    assert path1 == pytest.approx(0.25 + 0.8 * 0.25)
    assert z_predict == pytest.approx((0.125 + 2.5) / 2)
    assert inversion.path2_loss(path1, z_predict) == pytest.approx(0.45 + 0.13125)


def test_parsing_skips_unlabelled_pixels_and_stresses_eyes():
    labels = torch.tensor([[[Region.SKIN, Region.EYES], [UNLABELLED, UNLABELLED]]])
    assert parsing_loss(torch.zeros(1, len(Region), 2, 2), labels) == pytest.approx(2 * math.log(len(Region)))


def test_strokes_match_wherever_they_are_in_a_cell():
    axes = torch.eye(3)
    assert nearest_both_ways(axes[None], axes.flip(0)[None]) == 0
    assert nearest_both_ways(axes[None, [0, 0]], axes[None, [0, 1]]) == pytest.approx(0.25)


@given(seed=st.integers(0, 99))
def test_a_place_matches_itself_and_keeps_to_its_part(seed):
    vectors, parts = draw(12, 64, seed=seed), torch.eye(len(strokes.PARTS) + 1)[[0] * 12]
    distances, matches = strokes.matching_loss(vectors, parts, 3 * vectors.flip(0), parts)
    assert matches.tolist() == list(range(11, -1, -1)) and distances.abs().max() < 1e-4
    twice, two_parts = vectors.repeat(2, 1), torch.cat([parts.roll(1, 1), parts])
    assert strokes.matching_loss(vectors, parts, twice, two_parts)[1].tolist() == list(range(12, 24))


def test_shadow_matches_shadow_whatever_the_skin_tone():
    parts, vectors = torch.eye(len(strokes.PARTS))[[0, 0]], torch.ones(2, 4) / 2
    dark, fair = (strokes.shading(torch.tensor(x)[:, None], parts) for x in ([-0.8, -0.4], [0.9, 0.5]))
    assert strokes.nearest(vectors, torch.cat([parts, dark], 1), vectors, torch.cat([parts, fair], 1)).tolist() == [
        1,
        0,
    ]


def test_a_bold_stroke_is_matched_though_a_bland_one_is_nearer_to_everything():
    angles = torch.tensor([[0.0, 1.0], [0.0, 2.2]])
    ours, theirs = torch.stack([angles.cos(), angles.sin()], 2)
    parts = torch.zeros(2, len(strokes.PARTS) + 1)
    assert (ours @ theirs.T).argmax(1).tolist() == [0, 0]
    assert strokes.nearest(ours, parts, theirs, parts).tolist() == [0, 1]


def test_thinning_reaches_every_pixel_and_keeps_the_layers_in_step():
    first = torch.arange(64.0).view(1, 1, 8, 8)
    layers = [first, torch.nn.functional.max_pool2d(first, 2), torch.zeros(1, 1, 2, 2)]
    thinned = [strokes.thinned(layers, phase) for phase in range(16)]
    assert sorted(x for maps in thinned for x in maps[0].flatten().tolist()) == list(range(64))
    assert all(set((maps[1] - maps[0]).flatten().tolist()) <= {0, 1, 8, 9} for maps in thinned)


def test_a_clamped_pixel_is_only_ever_led_back():
    pictures = torch.tensor([2.0, 2.0, 0.5, -3.0, -3.0], requires_grad=True)
    (result := clamped(pictures)).backward(torch.tensor([1.0, -1.0, -1.0, 1.0, -1.0]))
    assert result.tolist() == [1, 1, 0.5, -1, -1] and pictures.grad.tolist() == [1, 0, -1, 0, -1]


def test_gram_by_hand():
    features = torch.tensor([[[[1.0, 0.0]], [[1.0, 2.0]]]])
    torch.testing.assert_close(grams(features), torch.tensor([[1.0, 1.0, 1.0, 5.0]]) / 28**0.5)


def test_grams_have_the_gradient_of_the_plain_product():
    features, wanted = torch.randn(1, 3, 2, 2, requires_grad=True), grams(torch.randn(1, 3, 2, 2))
    plain = torch.einsum("bchw,bdhw->cd", features, features).flatten()
    losses = [(x - wanted).square().sum() for x in (grams(features), plain / plain.norm())]
    torch.testing.assert_close(*(torch.autograd.grad(loss, features) for loss in losses))


def test_likeness_losses_ignore_contrast_but_not_a_negative():
    picture, mask = draw(1, 3, 64, 64), torch.ones(1, 1, 64, 64)
    assert detail_loss(picture, 0.3 * picture + 0.5, mask) == pytest.approx(0, abs=1e-5)
    assert detail_loss(picture, -picture, mask) == pytest.approx(2, abs=1e-5)
    assert content_loss([picture] * 4, [3 * picture + 1] * 4, mask) == pytest.approx(0, abs=1e-5)
    assert content_loss([picture] * 4, [-picture] * 4, mask) == pytest.approx(4 / 1.1, rel=0.01)


def test_the_underdrawing_pulls_only_on_pixels_short_of_their_end():
    pictures = torch.tensor([2.0, 0.5, 3.0]).view(1, 1, 1, 3).expand(1, 3, 1, 3)
    assert hinge_loss(pictures[:, :1], torch.tensor([1, 1, -0.5]).view(1, 1, 1, 3)) == pytest.approx(2.5 / 3)


def test_lpips_cluster_is_the_mean_pairwise_distance_within_clusters():
    clusters = Clusters(torch.tensor([[0.0], [10.0], [99.0]]))
    for value in (0.0, 1.0, 3.0, 9.0, 11.0, 98.0):
        clusters.add(torch.tensor([value]))
    assert clusters.spread() == pytest.approx(((1 + 9 + 4) / 3 + 4) / 2)


def test_mean_gram_pushes_only_the_way_that_portraits_are_wrong_on_average():
    def last_gradient(offsets):
        loss = MeanGram([torch.zeros(1, 2)])
        for offset in offsets * 20:
            ours = torch.tensor([offset], requires_grad=True)
            loss([ours]).backward()
        return ours.grad[0]

    shared, alternating = last_gradient([(0.3, 0.3), (0.3, -0.3)])
    assert shared > 0.95 and abs(alternating) < 0.1


def test_damping_keeps_the_picture_and_holds_back_the_gradient_on_teeth():
    pictures, regions = torch.rand(1, 3, 32, 32, requires_grad=True), torch.zeros(1, len(Region), 8, 8)
    regions[:, Region.MOUTH, 4:] = 1
    damped = damp_teeth_and_glasses(pictures, regions)
    damped.sum().backward()
    torch.testing.assert_close(damped, pictures)
    assert (pictures.grad[0, 0, 0, 0], pictures.grad[0, 0, -1, 0]) == (1, pytest.approx(0.15))


def test_grams_of_large_features_fit_in_fp16():
    features = 10 * torch.rand(1, 4, 128, 128)
    torch.testing.assert_close(grams(features.half()), grams(features), atol=1e-3, rtol=0)


def test_only_a_missing_thin_line_costs_line_loss():
    paper, line = torch.ones(2, 1, 1, 32, 32)
    line[..., 16] = -1
    assert line_loss(paper, line) > 0.05
    assert line_loss(line, line) == line_loss(-paper, line) == line_loss(paper, -paper) == 0
