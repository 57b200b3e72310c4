"""Every training script on two CPU processes with gradient accumulation, and killed part-way."""

import json
import socket
import subprocess
import sys

import pytest

import ctlgan_hub
from tests.support import ROOT
from tests.support.checkpoints import rosinality, save_base

SCRIPTS = ["structure", "sampler", "encoder", "paper", "bank", "drawing", "adapt"]


def launch(commands, folder, precision):
    """Each command's notes from both processes; see launched.py."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    shared = ["--steps", "2", "--accumulate", "2", "--no-progress"]
    lines = [
        [str(ROOT / "training" / script), *shared, *flags, "--output", str(folder / name)]
        for name, (script, *flags) in commands.items()
    ]
    launcher = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
    launcher += ["--mixed_precision", precision, "--main_process_ip", "127.0.0.1", "--main_process_port", port]
    done = subprocess.run(
        [*launcher, ROOT / "tests/support/launched.py", json.dumps(lines)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return {name: [json.loads((folder / f"{name}.{rank}.json").read_text()) for rank in (0, 1)] for name in commands}


def check(first, second):
    assert first["states"] == second["states"] and len(set(first["states"])) == 3
    assert len({*first["losses"], *second["losses"]}) == 8, "each process and each accumulation has its own batch"
    assert (first["saves"], second["saves"]) == (1, 0)


@pytest.fixture(scope="module")
def commands(tmp_path_factory, tiny_base, vgg_file, faces_folder):
    base = ["--faces", faces_folder, "--base", tiny_base, "--vgg", vgg_file]
    drawings = ["--drawings", faces_folder, "--aligned", "--vgg", vgg_file, "--resolution", "64"]
    adapt = ["adapt.py", "--exemplars", f"{faces_folder}/0.png", "--aligned", "--vgg", vgg_file, "--base", tiny_base]
    converted = save_base(rosinality(), tmp_path_factory.mktemp("converted") / "base", encoder={})
    paper = ["--preset", "paper", "--arcface", "", "--dual-from", "0.5", "--base", converted]
    return {
        "structure": ["train_base.py", *base, "--batch", "2"],
        "sampler": ["train_base.py", *base, "--batch", "2", "--preset", "lite-sampler"],
        "encoder": ["train_encoder.py", *base, "--batch", "1"],
        "paper": ["train_encoder.py", *base, *paper, "--batch", "1"],
        "bank": ["train_style_bank.py", *drawings, "--bank-size", "2", "--batch", "3", "--feature-size", "0"],
        "drawing": ["train_drawing.py", *drawings, "--photos", faces_folder, "--no-from-base", "--batch", "1"],
        "adapt": adapt,
    }


@pytest.fixture(scope="module")
def notes(tmp_path_factory, commands):
    return launch(commands, tmp_path_factory.mktemp("launched"), "no")


@pytest.fixture(scope="module")
def killed(tmp_path_factory, commands):
    folder, shared = tmp_path_factory.mktemp("killed"), ["--steps", "3", "--no-progress"]
    lines = [
        [str(ROOT / "training" / script), *shared, *flags, "--output", str(folder / name)]
        for name, (script, *flags) in commands.items()
    ]
    done = subprocess.run(
        [sys.executable, ROOT / "tests/support/killed.py", json.dumps(lines)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return folder


@pytest.mark.parametrize("script", SCRIPTS)
def test_after_sigkill_the_last_save_opens_and_resuming_ends_where_an_unbroken_run_does(killed, script):
    def fingerprints(name):
        configs = sorted((killed / script / name).glob("**/config.json"))
        kinds = {x.parent: json.loads(x.read_text())["_class_name"] for x in configs if ".partial-" not in str(x)}
        return [getattr(ctlgan_hub, kind).from_pretrained(part).fingerprint() for part, kind in kinds.items()]

    assert len(fingerprints("killed")) == len(fingerprints("unbroken")) > 0
    assert fingerprints("killed") != fingerprints("unbroken") == fingerprints("resumed")


@pytest.mark.parametrize("script", SCRIPTS)
def test_replicas_stay_equal_and_one_process_writes(notes, script):
    check(*notes[script])


def test_fp16_trains_under_loss_scaling(tmp_path, vgg_file, faces_folder):
    drawings = ["--drawings", faces_folder, "--aligned", "--vgg", vgg_file, "--resolution", "32", "--depth", "1"]
    command = ["train_style_bank.py", *drawings, "--bank-size", "2", "--batch", "3", "--feature-size", "0"]
    first, second = launch({"bank": command}, tmp_path, "fp16")["bank"]
    check(first, second)
    assert first["scaled"]
