import logging
from dataclasses import replace

import pytest
import torch
from PIL import Image

from ctlgan_hub import CtlganError, Decoder, PictureError, PortraitPipeline, adapt
from ctlgan_hub.cli import main
from ctlgan_hub.trainers.adaptation.exemplars import read_exemplars, views
from ctlgan_hub.trainers.adaptation.recipes import PRESETS, TRIPLET_KINDS
from ctlgan_hub.trainers.adaptation.trainer import AdaptTrainer
from ctlgan_hub.trainers.harness import Progress, Run


@pytest.fixture(scope="module")
def quick(tiny_base, vgg_file):
    return {"base": tiny_base, "vgg": vgg_file, "progress": False}


def make_trainer(exemplar, preset="default", **settings):
    chosen = replace(PRESETS[preset], batch=1, **settings)
    trainer = AdaptTrainer(Run(chosen), chosen, read_exemplars(exemplar, aligned=True))
    trainer.start(0)
    return trainer


def losses(trainer, step):
    with trainer.run.autocast():
        return trainer.losses(Progress(step, 0, 0.5))


def moves(term, parameters):
    gradients = torch.autograd.grad(term, list(parameters), retain_graph=True, allow_unused=True)
    assert all(x is None or x.isfinite().all() for x in gradients)
    return any(x is not None and x.any() for x in gradients)


def nudge(decoder):
    """The KL losses are at their minimum until the style differs from its base."""
    with torch.no_grad():
        for parameter in decoder.fine_parameters():
            parameter += 0.1 * torch.randn_like(parameter)


@pytest.mark.parametrize("ink", [False, True])
def test_the_gradient_of_every_loss_reaches_the_decoder_and_only_the_decoder(quick, hopper, ink):
    exemplar = hopper.convert("L").resize((256, 256)).point(lambda x: 255 * (x > 90)) if ink else hopper
    trainer = make_trainer(exemplar, **quick)
    nudge(trainer.decoder)
    terms = losses(trainer, 1)
    assert {"adversarial", "triplet", "kl", "matching", "colour", "gram", "content", "detail"} <= set(terms)
    assert {"ink", "palette"} & set(terms) == {"ink" if ink else "palette"}
    del terms["range"], terms["edge"]  # zero unless the picture overshoots, or the exemplars are tight crops
    for name, term in terms.items():
        assert moves(term, trainer.decoder.fine_parameters()) == (name != "discriminator"), name
        assert moves(term, trainer.adversary.parameters()) == (name == "discriminator"), name


def test_no_feature_of_a_photo_is_kept_for_a_checkpoint(quick, hopper, faces_folder):
    for share, kept in ((1.0, False), (0.0, True)):
        trainer = make_trainer(hopper, photos=(faces_folder,), aligned_photos=True, photo_share=share, **quick)
        before = trainer.contrast.earlier0.clone()
        losses(trainer, 1)
        assert trainer.contrast.earlier0.equal(before) != kept


def test_the_rim_of_the_frame_imitates_nothing_when_no_exemplar_reaches_it(quick, hopper):
    for picture, aligned in ((hopper, True), (hopper.crop((160, 110, 360, 340)), False)):
        settings = replace(PRESETS["default"], **quick)
        trainer = AdaptTrainer(Run(settings), settings, read_exemplars(picture, aligned))
        shown = trainer.guidance.precedented(trainer.shown, scene=True)[0, 0]
        assert (shown[128, 128], shown[128, 4]) == (1, aligned)


def test_a_weight_that_would_do_nothing_is_refused(quick, hopper):
    with pytest.raises(CtlganError, match="--matching needs --guided"):
        adapt(hopper, preset="tgan", matching=1.0, **quick)


def test_the_paper_judges_whole_pictures_only_on_anchor_steps(quick, hopper):
    trainer = make_trainer(hopper, "paper-sketches", **quick)
    for step, whole in ((4, True), (5, False)):
        terms = losses(trainer, step)
        assert set(terms) == {"adversarial", "discriminator", "triplet", "kl"}
        assert moves(terms["discriminator"], trainer.adversary.images.parameters()) == whole
        assert moves(terms["discriminator"], trainer.adversary.patches.parameters()) != whole
        assert moves(terms["adversarial"], trainer.decoder.fine_parameters())
    assert not any(parameter.requires_grad for parameter in trainer.decoder.mapping.parameters())


def test_each_triplet_ablation_is_another_loss(quick, hopper):
    values = set()
    for kind in TRIPLET_KINDS:
        trainer = make_trainer(hopper, "paper-sketches", triplet_kind=kind, **quick)
        term = losses(trainer, 1)["triplet"]
        assert moves(term, trainer.decoder.fine_parameters())
        values.add(term.item())
    assert len(values) == len(TRIPLET_KINDS)


def test_fsga_trains_the_mapping_network_through_feature_kl(quick, hopper):
    trainer = make_trainer(hopper, "fsga", **quick)
    nudge(trainer.decoder)
    terms = losses(trainer, 1)
    assert "triplet" not in terms
    assert moves(terms["kl"], trainer.decoder.mapping.parameters())


def test_the_command_saves_a_style_that_opens_and_is_not_overwritten(quick, astronaut, faces_folder, tmp_path):
    command = ["adapt", "--exemplars", faces_folder, "--output", str(tmp_path / "style"), "--steps", "2"]
    command += ["--base", quick["base"], "--vgg", quick["vgg"], "--photos", faces_folder, "--scene-every", "2"]
    main(command)
    assert Decoder.from_pretrained(tmp_path / "style").adapter.output.any()
    assert PortraitPipeline.from_style(tmp_path / "style")(astronaut).images[0].size == (256, 256)
    with pytest.raises(SystemExit, match="--overwrite"):
        main(command)


def test_stopping_keeps_a_style_and_resuming_ends_where_an_unbroken_run_does(quick, hopper, tmp_path):
    unbroken = adapt([hopper], steps=3, **quick)
    stopped = adapt([hopper], tmp_path, steps=3, on_step=lambda progress: progress.step == 1, **quick)
    assert Decoder.from_pretrained(tmp_path).fingerprint() == stopped.fingerprint() != unbroken.fingerprint()
    resumed = adapt([hopper], tmp_path, steps=3, resume=True, **quick)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), atol=0, rtol=0)
    assert not (tmp_path / "checkpoint.pt").exists()


def test_bad_exemplars_are_refused_by_name_before_anything_is_written(hopper, tmp_path):
    (tmp_path / "art").mkdir()
    with pytest.raises(PictureError, match="art holds no pictures"):
        adapt(tmp_path / "art", tmp_path / "style")
    (tmp_path / "art/torn.jpg").write_bytes(b"\xff\xd8\xff")
    with pytest.raises(PictureError, match=r"torn\.jpg"):
        adapt(tmp_path / "art", tmp_path / "style")
    with pytest.raises(CtlganError, match="1 to 10 exemplars, and 11"):
        adapt([hopper] * 11, tmp_path / "style")
    assert not (tmp_path / "style").exists()


def test_an_undetected_face_is_used_as_it_is_and_padding_is_masked(astronaut, caplog):
    with caplog.at_level(logging.WARNING):
        blank, tight = read_exemplars([Image.new("RGB", (90, 60), "teal"), astronaut.crop((175, 60, 275, 175))])
    assert "used as it is" in caplog.text
    assert (blank.detected, tight.detected) == (False, True)
    valid = views([blank, tight], torch.device("cpu"))[1].mean((1, 2, 3))
    assert valid[0] == 1 and 0.15 < valid[1] < 0.6
