"""The run harness, and the scripts that make a base."""

import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ctlgan_hub import CtlganError
from ctlgan_hub.hub.folders import staged
from ctlgan_hub.styles.load import load_base
from ctlgan_hub.trainers import data
from ctlgan_hub.trainers.base.sampler import SamplerTrainer
from ctlgan_hub.trainers.base.stage import BaseSettings
from ctlgan_hub.trainers.base.structure import StructureTrainer
from ctlgan_hub.trainers.data import balance
from ctlgan_hub.trainers.encoder.lite import EncoderSettings, EncoderTrainer
from ctlgan_hub.trainers.harness import Run, Trainer
from ctlgan_hub.trainers.settings import RunSettings
from tests.support import ROOT


class Bowl(Trainer):
    def __init__(self, fail_at=None):
        super().__init__()
        self.x, self.fail_at = torch.nn.Parameter(torch.randn(3)), fail_at

    def groups(self):
        return [{"params": [self.x], "lr": 0.1}]

    def losses(self, progress):
        return {"bowl": (self.x - torch.randn(3)).square().sum() * (torch.nan if progress.step == self.fail_at else 1)}

    def preview(self):
        return Image.new("RGB", (4, 4))

    def export(self, folder):
        (folder / "x.json").write_text(json.dumps(self.x.tolist()))


def fit(folder, on_step=None, fail_at=None, **settings):
    run = Run(RunSettings(**{"output": str(folder), "steps": 9, "progress": False} | settings))
    return run.fit(Bowl(fail_at), on_step), (folder / "x.json").read_text()


def test_ctrl_c_saves_and_resume_is_exact(tmp_path):
    stopped, _ = fit(tmp_path / "a", lambda now: os.kill(os.getpid(), signal.SIGINT) if now.step == 3 else None)
    assert stopped.step == 4
    with pytest.raises(CtlganError, match="cannot resume with --seed 1"):
        fit(tmp_path / "a", resume=True, seed=1)
    assert fit(tmp_path / "a", resume=True)[1] == fit(tmp_path / "b")[1] != fit(tmp_path / "c", seed=1)[1]


def test_a_non_finite_loss_stops_with_the_last_good_checkpoint(tmp_path):
    with pytest.raises(CtlganError, match="bowl loss is nan at step 6"):
        fit(tmp_path / "a", fail_at=5, save_every=0)
    assert fit(tmp_path / "a", resume=True)[1] == fit(tmp_path / "b")[1]


def test_a_time_budget_ends_the_run_and_a_tracker_logs_it(tmp_path):
    progress, _ = fit(tmp_path, steps=10**9, seconds=0.05, log_with="tensorboard")
    assert progress.done == 1 and progress.step < 10**9
    assert b"bowl" in next(tmp_path.glob("logs/events*")).read_bytes()


def test_a_failed_save_leaves_the_old_files(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError, match="disk full"), staged(tmp_path) as scratch:
        (scratch / "a").write_text("new")
        raise OSError("disk full")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


def test_accumulation_averages_the_gradients_of_different_batches():
    run, seen = Run(RunSettings(steps=1, accumulate=3, progress=False)), []

    class Slope(Bowl):
        def losses(self, progress):
            seen.append(torch.randn(3))
            return {"slope": (self.x * seen[-1]).sum()}

    trainer, gradients = Slope(), []
    trainer.x.register_post_accumulate_grad_hook(lambda x: gradients.append(x.grad.clone()))
    run.fit(trainer)
    assert len(seen) == 3 and not seen[0].equal(seen[1])
    torch.testing.assert_close(gradients[-1], torch.stack(seen).mean(0))


def test_a_gradient_taken_under_loss_scaling_is_true_and_differentiable():
    run, x = Run(RunSettings()), torch.tensor([1.0, 2.0], requires_grad=True)
    run.scaler = torch.GradScaler("cpu", 64.0)
    gradient = run.gradient(x.pow(3).sum(), x)
    assert gradient.tolist() == [3, 12]
    assert torch.autograd.grad(gradient.sum(), x)[0].tolist() == [6, 12]


@given(st.lists(st.integers(0, 50), min_size=1, max_size=8))
def test_balancing_favours_rare_tones_within_limits(counts):
    kept = balance(np.array([60, 1, *counts]))
    assert kept[0] == kept.min() < kept[1] == kept.max() <= min(4 * kept[0], 1)


def test_a_large_folder_is_listed_but_not_read(tmp_path, faces_folder, monkeypatch):
    for index in range(5000):
        (tmp_path / f"{index}.png").symlink_to(Path(faces_folder, "0.png"))
    reads = []
    monkeypatch.setattr(data, "read_picture", lambda file: reads.append(file) or Image.new("RGB", (256, 256)))
    pictures, _ = data.Faces(data.DataSettings(faces=(str(tmp_path),)), 3, 0)[0]
    assert len(pictures) == 3 and len(reads) < data.SURVEYED + 50


def test_a_file_that_goes_bad_during_a_run_is_named_and_passed_over(tmp_path, faces_folder, caplog):
    folder = data.Folder(shutil.copytree(faces_folder, tmp_path / "faces"))
    (tmp_path / "faces/0.png").write_bytes(b"")
    rng = np.random.default_rng(0)
    assert {folder.draw(rng)[0].name for _ in range(20)} == {"1.png", "2.png", "3.png"}
    assert "0.png is empty" in caplog.text


@pytest.fixture
def base_settings(tiny_base, vgg_file, faces_folder, tmp_path):
    (tmp_path / "masks").mkdir()
    for index in range(4):
        Image.fromarray(np.indices((64, 64))[0].astype(np.uint8) // 4).save(tmp_path / f"masks/{index}.png")
    folders = {"faces": (faces_folder,), "masks": str(tmp_path / "masks"), "extras": (faces_folder,)}
    return BaseSettings(base=tiny_base, vgg=vgg_file, steps=2, progress=False, **folders)


@pytest.mark.parametrize("stage", [StructureTrainer, SamplerTrainer, EncoderTrainer])
def test_base_stages_resume_exactly(stage, base_settings, tmp_path):
    def train(name, stop=None, **changes):
        settings = replace(base_settings, output=str(tmp_path / name), **changes)
        if stage is EncoderTrainer:
            settings = EncoderSettings(**vars(settings))
        run = Run(settings)
        run.fit(stage(run, settings), stop)
        return [model.state_dict() for model in load_base(tmp_path / name)]

    stopped, unbroken = train("a", lambda now: True), train("b")
    part, name = (0, "sub_encoder.queries") if stage is EncoderTrainer else (1, "constant")
    assert not stopped[part][name].equal(unbroken[part][name])
    torch.testing.assert_close(train("a", resume=True), unbroken, atol=0, rtol=0)


def test_the_three_scripts_make_a_base_and_later_stages_keep_its_structure_code(base_settings, tmp_path):
    base, results = base_settings.base, [load_base(base_settings.base)]
    for script in (["train_base.py"], ["train_base.py", "--preset", "lite-sampler"], ["train_encoder.py"]):
        output = str(tmp_path / str(len(results)))
        command = [sys.executable, "-m", "accelerate.commands.launch", ROOT / "training" / script[0], *script[1:]]
        command += ["--faces", *base_settings.faces, "--base", base, "--vgg", base_settings.vgg, "--output", output]
        subprocess.run([*command, "--steps", "2", "--batch", "2"], check=True, capture_output=True)
        assert Path(output, "samples.jpg").exists()
        base = output
        results.append(load_base(output))

    picture = torch.rand(1, 3, 64, 64)
    encodings = [encoder(picture) for encoder, _ in results]
    assert [x.structure.equal(encodings[1].structure) for x in encodings] == [False, True, True, True]
    assert not encodings[3].z_plus.equal(encodings[2].z_plus)
    assert results[3][1].fingerprint() == results[2][1].fingerprint() != results[1][1].fingerprint()
    assert results[3][1].config.encoder_fingerprint == results[3][0].fingerprint()
