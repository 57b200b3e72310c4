"""The terms of the paper's objective and of the guided one, on a base with no discriminator."""

import pytest
import torch

from ctlgan_hub.trainers.adaptation.recipes import TRIPLET_KINDS
from tests.support.training import adapt_trainer, losses, moves


def nudge(decoder):
    """The KL losses are at their minimum until the style differs from its base."""
    with torch.no_grad():
        for parameter in decoder.fine_parameters():
            parameter += 0.1 * torch.randn_like(parameter)


@pytest.mark.parametrize("ink", [False, True])
def test_the_gradient_of_every_loss_reaches_the_decoder_and_only_the_decoder(quick, hopper, faces_folder, ink):
    exemplar = hopper.convert("L").resize((256, 256)).point(lambda x: 255 * (x > 90)) if ink else hopper
    trainer = adapt_trainer(exemplar, photos=(faces_folder,), aligned_photos=True, photo_share=1.0, **quick)
    nudge(trainer.decoder)
    terms = losses(trainer, 1)
    assert {"adversarial", "triplet", "kl", "matching", "colour", "gram", "content", "detail"} <= set(terms)
    assert {"ink", "palette"} & set(terms) == {"ink" if ink else "palette"}
    del terms["range"], terms["edge"]  # zero unless the picture overshoots, or the exemplars are tight crops
    for name, term in terms.items():
        assert moves(term, trainer.decoder.fine_parameters()) == (name != "discriminator"), name
        assert moves(term, trainer.objective.adversary.parameters()) == (name == "discriminator"), name


def test_no_feature_of_a_photo_is_kept_for_a_checkpoint(quick, hopper, faces_folder):
    for share, kept in ((1.0, False), (0.0, True)):
        trainer = adapt_trainer(hopper, photos=(faces_folder,), aligned_photos=True, photo_share=share, **quick)
        before = trainer.objective.triplet.earlier0.clone()
        losses(trainer, 1)
        assert trainer.objective.triplet.earlier0.equal(before) != kept


def test_the_rim_of_the_frame_imitates_nothing_when_no_exemplar_reaches_it(quick, hopper):
    for picture, aligned in ((hopper, True), (hopper.crop((160, 110, 360, 340)), False)):
        trainer = adapt_trainer(picture, aligned=aligned, **quick)
        shown = trainer.objective.support.mask(trainer.shown.regions, faceless=True)[0, 0]
        assert (shown[128, 128], shown[128, 4]) == (1, aligned)


def test_the_paper_judges_whole_pictures_only_on_anchor_steps(quick, hopper):
    trainer = adapt_trainer(hopper, "paper-sketches", **quick)
    for step, whole in ((4, True), (5, False)):
        terms = losses(trainer, step)
        assert set(terms) == {"adversarial", "discriminator", "triplet", "kl"}
        assert moves(terms["discriminator"], trainer.objective.adversary.images.parameters()) == whole
        assert moves(terms["discriminator"], trainer.objective.adversary.patches.parameters()) != whole
        assert moves(terms["adversarial"], trainer.decoder.fine_parameters())
    assert not any(parameter.requires_grad for parameter in trainer.decoder.mapping.parameters())


def test_each_triplet_ablation_is_another_loss(quick, hopper):
    values = set()
    for kind in TRIPLET_KINDS:
        trainer = adapt_trainer(hopper, "paper-sketches", triplet_kind=kind, **quick)
        term = losses(trainer, 1)["triplet"]
        assert moves(term, trainer.decoder.fine_parameters())
        values.add(term.item())
    assert len(values) == len(TRIPLET_KINDS)


def test_fsga_trains_the_mapping_network_through_feature_kl(quick, hopper):
    trainer = adapt_trainer(hopper, "fsga", **quick)
    nudge(trainer.decoder)
    terms = losses(trainer, 1)
    assert "triplet" not in terms
    assert moves(terms["kl"], trainer.decoder.mapping.parameters())
