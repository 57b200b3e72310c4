"""Adaptation on a converted base that brings its own discriminator."""

from functools import partial

import pytest
import torch

from tests.support.checkpoints import LATENT, rosinality, save_base
from tests.support.training import adapt_trainer, losses, moves


@pytest.fixture(scope="module")
def make_trainer(tmp_path_factory, astronaut, vgg_file):
    base = save_base(rosinality(), tmp_path_factory.mktemp("judged") / "base")
    return partial(adapt_trainer, astronaut, base=base, vgg=vgg_file)


def test_a_discriminator_is_used_as_the_paper_does(make_trainer):
    trainer = make_trainer("paper-sketches")
    decoder, adversary = trainer.decoder, trainer.objective.adversary
    trained = [p for p in decoder.parameters() if p.requires_grad]
    assert set(decoder.parameters()) - set(trained) == set(decoder.mapping.parameters())
    assert decoder.adapter is None and decoder.blocks[2].conv.noise_strength.shape == (1,)
    rates = [(group["lr"], *group["betas"], "clip" in group) for group in trainer.groups()]
    assert rates == [pytest.approx((0.002 * c, 0, 0.99**c, False)) for c in (4 / 5, 4 / 5, 16 / 17)]

    with torch.no_grad():
        decoder.blocks[0].conv.affine.weight += 0.1 * torch.randn(LATENT, LATENT)
    for step, lazy in ((16, {"r1", "path"}), (4, {"path"}), (5, set())):
        terms = losses(trainer, step)
        assert set(terms) == {"adversarial", "discriminator", "triplet", "kl", *lazy}
        assert moves(terms["discriminator"], adversary.images.output.parameters()) == bool(lazy)
        assert moves(terms["discriminator"], adversary.patches.parameters()) != bool(lazy)
        for name, term in terms.items() if step == 16 else ():
            assert moves(term, decoder.blocks[0].parameters()) == (name not in ("discriminator", "r1")), name
            assert moves(term, adversary.images.from_rgb.parameters()) == (name in ("discriminator", "r1")), name
    assert adversary.images.features(adversary.real, 32).shape[2:] == (32, 32)
    assert trainer.state_dict()["objective.adversary.path_mean"] > 0


def test_the_regularisers_have_stylegan2s_scale(make_trainer):
    adversary = make_trainer("tgan").objective.adversary
    adversary.real = real = adversary.real[:1]
    (gradient,) = torch.autograd.grad(adversary.images(seen := real.clone().requires_grad_()).sum(), seen)
    torch.testing.assert_close(adversary.losses(real, True, 0)["r1"], 10 / 2 * 16 * gradient.square().sum())

    # Each of 64 x 64 x 3 pixels is one number of w+, so a unit-variance direction over 64 gives a length of 1.
    penalty = adversary.path_penalty(lambda w: w.view(1, 3, 64, 64), torch.zeros(1, 3, 64 * 64))
    assert (penalty.item(), adversary.path_mean.item()) == pytest.approx((4 * 0.99**2, 0.01), rel=0.05)


def test_path_length_survives_fp16s_loss_scaling(make_trainer):
    trainer = make_trainer("tgan")
    trainer.run.scaler = torch.GradScaler("cpu", 2.0**16)
    with torch.autocast("cpu", torch.float16):
        assert trainer.objective.adversary.path_penalty(
            partial(trainer.decoder, space="w"), torch.randn(2, 14, LATENT)
        ).isfinite()


def test_fsga_compares_the_coarse_layers_too(make_trainer):
    trainer = make_trainer("fsga")
    assert moves(losses(trainer, 1)["kl"], [trainer.decoder.constant])
