import logging

import pytest
import torch
from PIL import Image

from ctlgan_hub import CtlganError, Decoder, Look, PictureError, PortraitPipeline, adapt
from ctlgan_hub.cli import main
from ctlgan_hub.trainers.adaptation.exemplars import read_exemplars, views


def test_a_weight_that_would_do_nothing_is_refused(quick, hopper):
    with pytest.raises(CtlganError, match="--matching needs --guided"):
        adapt(hopper, preset="tgan", matching=1.0, **quick)
    with pytest.raises(CtlganError, match="--kl acts on each face's own w"):
        adapt(hopper, kl=1000.0, **quick)
    with pytest.raises(CtlganError, match="--start needs a base with the built-in weights"):
        adapt(hopper, start="fauve", **quick)
    with pytest.raises(CtlganError, match="no setting content"):
        adapt(hopper, content=1.0, **quick)


def test_the_command_saves_a_style_that_opens_and_is_not_overwritten(quick, astronaut, faces_folder, tmp_path):
    command = ["adapt", "--exemplars", faces_folder, "--output", str(tmp_path / "style"), "--steps", "2"]
    command += ["--base", quick["base"], "--vgg", quick["vgg"], "--photos", faces_folder, "--scene-every", "2"]
    main([*command, "--device", "cpu", "--keep-tone", "0.25"])
    assert "| steps | 2 |" in (tmp_path / "style/README.md").read_text()
    assert Decoder.from_pretrained(tmp_path / "style").adapter.output.any()
    assert PortraitPipeline.from_style(tmp_path / "style")(astronaut).images[0].size == (1024, 1024)
    assert Look().tone(Decoder.from_pretrained(tmp_path / "style")) == 0.25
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
    assert "its central square is used" in caplog.text
    assert (blank.detected, tight.detected) == (False, True)
    valid = views([blank, tight], torch.device("cpu"))[1].mean((1, 2, 3))
    assert valid[0] == 1 and 0.15 < valid[1] < 0.6
