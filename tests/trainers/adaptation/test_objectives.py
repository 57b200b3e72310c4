"""The terms of the paper's objective and of the guided one, on a base with no discriminator."""

import numpy as np
import pytest
import torch
from PIL import Image

from ctlgan_hub import PortraitPipeline, adapt, load_style, read_exemplars
from ctlgan_hub.errors import CtlganError
from ctlgan_hub.trainers.adaptation.recipes import TRIPLET_KINDS
from ctlgan_hub.trainers.adaptation.start import STARTS
from ctlgan_hub.trainers.adaptation.windows import Surroundings
from tests.support.training import adapt_trainer, losses, moves


def nudge(decoder):
    """The KL losses are at their minimum until the style differs from its base."""
    with torch.no_grad():
        for parameter in decoder.fine_parameters():
            parameter += 0.1 * torch.randn_like(parameter)


@pytest.mark.parametrize("scale", [2, 4])
def test_the_gradient_of_every_loss_reaches_the_decoder_and_only_the_decoder(quick, hopper, faces_folder, scale):
    trainer = adapt_trainer(hopper, photos=(faces_folder,), aligned_photos=True, photo_share=1.0, **quick)
    nudge(decoder := trainer.decoder)
    terms = losses(trainer, scale // 4)
    assert {"matching", "colour", "gram", "strokes", "triplet", "fine_matching", "fine_strokes"} <= set(terms)
    assert ("fine_triplet" in terms) == (scale == 2)
    for name, term in terms.items():
        critic = name.endswith("critic")
        assert moves(term, [decoder.adapter.output]) != critic, name
        assert moves(term, [decoder.finish.colour]) == (name.startswith("fine") and not critic), name
        assert moves(term, [decoder.finish.grain]) == (name.startswith("fine") and not critic and scale == 4), name
        assert moves(term, trainer.objective.imitations.parameters()) == critic, name


def test_the_palette_is_set_before_the_first_step(vgg_file):
    for colour in ((200, 40, 40), (30, 60, 180)):
        trainer = adapt_trainer(Image.new("RGB", (256, 256), colour), base="", vgg=vgg_file, window=64)
        painted = trainer.average.underpaint(trainer.shown.structure.float(), trainer.shown.background)[0]
        assert ((painted.mean((0, 2, 3)) + 1) * 127.5).tolist() == pytest.approx(colour, abs=12)


def test_a_grey_style_stays_grey_at_every_scale(quick, hopper, astronaut):
    style = adapt(hopper, grey=True, steps=3, **quick)
    portrait = np.asarray(PortraitPipeline.from_style(style)(astronaut, keep_tone=0).images[0], int)
    assert np.ptp(portrait, axis=2).max() <= 1 < portrait.std()


def test_small_exemplars_get_a_finish_that_only_doubles(quick, hopper):
    sizes = {side: adapt(hopper.resize((side, side)), aligned=True, steps=1, **quick) for side in (200, 800)}
    assert [style.config.finish_scale for style in sizes.values()] == [2, 4]


def test_a_style_with_only_a_canvas_is_saved_whole_and_paints_in_passes(vgg_file, hopper, astronaut, tmp_path):
    style = adapt(hopper, tmp_path, finish=1, start="mosaic", steps=1, vgg=vgg_file, window=64, views=2, progress=False)
    assert style.finish is None and style.canvas is not None
    learned, opened = (PortraitPipeline.from_style(x, "cpu") for x in (style, tmp_path))
    small, large = (learned(astronaut, size=side).images[0] for side in (256, 640))
    assert large == opened(astronaut, size=640).images[0]
    coarse = [np.asarray(x.resize((32, 32), Image.Resampling.BOX), float) for x in (small, large)]
    assert np.abs(coarse[0] - coarse[1]).mean() < 8


def test_padding_is_imitated_only_as_a_background_of_last_resort(hopper):
    [tight] = read_exemplars(hopper.crop((160, 110, 360, 340)))
    whole = Surroundings(tight, True, torch.device("cpu")).at(1)
    assert whole.weights[0, 0, 44, 48] == 1 and 0 < whole.weights[0, 0, 2, 2] < 0.05
    assert whole.parts[0, :, 2, 2].tolist() == [0] * 6 + [1] and (whole.weights == 0).any()


def test_no_feature_of_a_photo_is_kept_for_a_checkpoint(quick, hopper, faces_folder):
    for share, kept in ((1.0, False), (0.0, True)):
        trainer = adapt_trainer(hopper, photos=(faces_folder,), aligned_photos=True, photo_share=share, **quick)
        before = trainer.objective.triplet.earlier0.clone()
        losses(trainer, 1)
        assert trainer.objective.triplet.earlier0.equal(before) != kept


def test_the_papers_presets_paint_through_z_plus_alone_with_r1(quick, hopper, astronaut, tmp_path):
    trainer = adapt_trainer(hopper, "paper-sketches", **quick)
    terms, adversary = losses(trainer, 16), trainer.objective.adversary
    assert trainer.shown.structure is None and trainer.paper_schedule
    assert moves(terms["triplet"], [trainer.decoder.constant])
    assert all(moves(terms["r1"], head.parameters()) for head in (adversary.images, *adversary.patches))
    trainer.export(tmp_path)
    pipe = PortraitPipeline.from_style(tmp_path)
    assert not pipe.decoder.traits.has_structure and pipe(astronaut).images[0].size == (256, 256)


def test_a_style_of_the_built_in_base_is_painted_through_z_plus_as_it_was_trained(vgg_file, hopper, tmp_path):
    style = adapt(hopper, tmp_path, preset="tgan", steps=1, batch=1, r1=0.0, vgg=vgg_file, progress=False)
    assert not style.traits.has_structure and not load_style(tmp_path).traits.has_structure


def test_the_paper_judges_whole_pictures_only_on_anchor_steps(quick, hopper):
    trainer = adapt_trainer(hopper, "paper-sketches", **quick)
    adversary = trainer.objective.adversary
    torch.nn.init.normal_(adversary.images[-1].weight, std=0.01)  # it starts flat
    for step, whole in ((4, True), (5, False)):
        terms = losses(trainer, step)
        assert set(terms) == {"adversarial", "discriminator", "triplet", "kl"}
        assert moves(terms["discriminator"], adversary.images.parameters()) == whole
        assert moves(terms["discriminator"], adversary.patches[0].parameters()) != whole
        assert moves(terms["discriminator"], adversary.patches[-1].blocks.parameters())  # which the two share
        assert moves(terms["adversarial"], trainer.decoder.fine_parameters())
    assert not any(parameter.requires_grad for parameter in trainer.decoder.mapping.parameters())


def test_anchor_steps_bring_the_papers_discriminators_to_the_guided_objective(quick, hopper):
    trainer = adapt_trainer(hopper, anchor_every=4, r1=10.0, **quick)
    assert trainer.settings.window == 0 and {"strokes", "adversarial", "r1"} <= set(losses(trainer, 16))
    assert moves(losses(trainer, 1)["adversarial"], [trainer.decoder.adapter.output])
    with pytest.raises(CtlganError, match=r"--window needs .* anchor steps"):
        adapt_trainer(hopper, anchor_every=4, window=64, **quick)


def test_detail_is_least_for_a_portrait_that_has_the_photos_light_and_shade(vgg_file, hopper):
    trainer = adapt_trainer(hopper, base="", vgg=vgg_file, detail=2.0, finish=0, start="", views=2)
    assert moves(losses(trainer, 1)["detail"], [trainer.decoder.adapter.output])
    values = {}
    for gain in (0.5, -0.5):
        trainer.objective.paint_sitters = lambda decoder, sitters, scene, gain=gain: gain * sitters.pictures + 0.2
        values[gain] = losses(trainer, 1)["detail"].item()
    assert values == pytest.approx({0.5: 0, -0.5: 4}, abs=0.05)


@pytest.mark.parametrize(("judged", "channels"), [(1, 8), (4, 8 + 16 + 32 + 64)])
def test_the_critics_read_as_many_layers_as_are_judged(quick, hopper, judged, channels):
    trainer = adapt_trainer(hopper, judged=judged, **quick)
    assert len(trainer.objective.imitations["plain"].critic.gain) == channels
    assert moves(losses(trainer, 1)["strokes"], [trainer.decoder.adapter.output])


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


def test_a_style_starts_from_the_built_in_one_that_is_named_or_nearest(vgg_file, hopper):
    def start_of(**given):
        style = adapt_trainer(hopper, base="", vgg=vgg_file, window=64, views=2, **given).decoder
        return [name for name in (*STARTS, "mosaic") if load_style(name).canvas.pattern.equal(style.canvas.pattern)]

    assert start_of(start="mosaic") == ["mosaic"] and start_of(start="") == []
    assert len(nearest := start_of()) == 1 and nearest[0] in STARTS


def test_the_default_takes_a_triplet_of_nearby_faces(quick, hopper):
    trainer = adapt_trainer(hopper, triplet_kind="noised", **quick)
    assert moves(losses(trainer, 0)["triplet"], [trainer.decoder.adapter.output])
