"""The three stages that make a base."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from ctlgan_hub.styles.load import load_base
from ctlgan_hub.trainers.base.sampler import SamplerTrainer
from ctlgan_hub.trainers.base.stage import BaseSettings
from ctlgan_hub.trainers.base.structure import StructureTrainer
from ctlgan_hub.trainers.encoder.lite import LiteEncoderTrainer
from ctlgan_hub.trainers.encoder.recipes import EncoderSettings
from ctlgan_hub.trainers.harness import Run
from tests.support import ROOT
from tests.support.training import run_script


@pytest.fixture
def base_settings(tiny_base, vgg_file, faces_folder, tmp_path):
    (tmp_path / "masks").mkdir()
    for index in range(4):
        Image.fromarray(np.indices((64, 64))[0].astype(np.uint8) // 4).save(tmp_path / f"masks/{index}.png")
    folders = {"faces": (faces_folder,), "masks": str(tmp_path / "masks"), "extras": (faces_folder,)}
    return BaseSettings(base=tiny_base, vgg=vgg_file, steps=2, progress=False, **folders)


@pytest.mark.parametrize("stage", [StructureTrainer, SamplerTrainer, LiteEncoderTrainer])
def test_base_stages_resume_exactly(stage, base_settings, tmp_path):
    def train(name, stop=None, **changes):
        settings = replace(base_settings, output=str(tmp_path / name), **changes)
        if stage is LiteEncoderTrainer:
            settings = EncoderSettings(**vars(settings))
        run = Run(settings)
        run.fit(stage(run, settings), stop)
        return [model.state_dict() for model in load_base(tmp_path / name)]

    stopped, unbroken = train("a", lambda now: True), train("b")
    part, name = (0, "sub_encoder.queries") if stage is LiteEncoderTrainer else (1, "constant")
    assert not stopped[part][name].equal(unbroken[part][name])
    torch.testing.assert_close(train("a", resume=True), unbroken, atol=0, rtol=0)


def test_the_three_scripts_make_a_base_and_later_stages_keep_its_structure_code(base_settings, tmp_path):
    base, results = base_settings.base, [load_base(base_settings.base)]
    for script in (["train_base.py"], ["train_base.py", "--preset", "lite-sampler"], ["train_encoder.py"]):
        output = str(tmp_path / str(len(results)))
        flags = [*script[1:], "--faces", *base_settings.faces, "--base", base, "--vgg", base_settings.vgg]
        flags += ["--output", output, "--steps", "2", "--batch", "2"]
        if script == ["train_encoder.py"]:  # once through the launcher, which takes seconds to start
            launcher = [sys.executable, "-m", "accelerate.commands.launch", ROOT / "training" / script[0]]
            subprocess.run([*launcher, *flags], check=True, capture_output=True)
        else:
            run_script(script[0], *flags)
        assert Path(output, "samples.jpg").exists()
        assert all("| steps | 2 |" in Path(output, part, "README.md").read_text() for part in ("encoder", "decoder"))
        base = output
        results.append(load_base(output))

    picture = torch.rand(1, 3, 64, 64)
    encodings = [encoder(picture) for encoder, _ in results]
    assert [x.structure.equal(encodings[1].structure) for x in encodings] == [False, True, True, True]
    assert not encodings[3].z_plus.equal(encodings[2].z_plus)
    assert results[3][1].fingerprint() == results[2][1].fingerprint() != results[1][1].fingerprint()
    assert results[3][1].config.encoder_fingerprint == results[3][0].fingerprint()
