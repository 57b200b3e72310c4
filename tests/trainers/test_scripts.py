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


def launch(commands, folder):
    """Each command's notes from both processes; see launched.py."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    launcher = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
    launcher += ["--mixed_precision", "fp16", "--main_process_ip", "127.0.0.1", "--main_process_port", port]
    run_all([*launcher, "-m", "tests.support.launched"], commands, folder, "--steps", "2", "--accumulate", "2")
    return {name: [json.loads((folder / f"{name}.{rank}.json").read_text()) for rank in (0, 1)] for name in commands}


def run_all(program, commands, folder, *shared):
    lines = [
        [str(ROOT / "training" / script), "--no-progress", *shared, *flags, "--output", str(folder / name)]
        for name, (script, *flags) in commands.items()
    ]
    done = subprocess.run([*program, json.dumps(lines)], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr[-3000:]


def check(first, second):
    assert first["states"] == second["states"] and len(set(first["states"])) == 3
    assert len({*first["losses"], *second["losses"]}) == 8, "each process and each accumulation has its own batch"
    assert (first["saves"], second["saves"]) == (1, 0)


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    return save_base(rosinality(), tmp_path_factory.mktemp("converted") / "base", encoder={})


@pytest.fixture(scope="module")
def commands(converted, tiny_base, vgg_file, faces_folder):
    base = ["--faces", faces_folder, "--base", tiny_base, "--vgg", vgg_file]
    drawings = ["--drawings", faces_folder, "--aligned", "--vgg", vgg_file, "--resolution", "64"]
    adapt = ["adapt.py", "--exemplars", f"{faces_folder}/0.png", "--aligned", "--vgg", vgg_file, "--base", tiny_base]
    paper = ["--preset", "paper", "--arcface", "", "--dual-from", "0.5", "--base", converted]
    return {
        "structure": ["train_base.py", *base, "--batch", "2"],
        "sampler": ["train_base.py", *base, "--batch", "2", "--preset", "lite-sampler"],
        "encoder": ["train_encoder.py", *base, "--batch", "1"],
        "paper": ["train_encoder.py", *base, *paper, "--batch", "1"],
        "bank": ["train_style_bank.py", *drawings, "--bank-size", "2", "--batch", "3", "--feature-size", "0"],
        "drawing": [
            "train_drawing.py",
            *drawings,
            "--photos",
            faces_folder,
            "--no-from-base",
            "--batch",
            "1",
            "--widths",
            "8",
            "8",
            "--depth",
            "1",
        ],
        "adapt": adapt,
    }


@pytest.fixture(scope="module")
def notes(tmp_path_factory, commands, converted):
    judged = [*commands["adapt"], "--preset", "tgan", "--batch", "2", "--base", converted]
    commands = {"fp16": [*commands["bank"], "--resolution", "32", "--depth", "1"], **commands, "judged": judged}
    return launch(commands, tmp_path_factory.mktemp("launched"))


@pytest.fixture(scope="module")
def killed(tmp_path_factory, commands):
    run_all(
        [sys.executable, "-m", "tests.support.killed"],
        commands,
        folder := tmp_path_factory.mktemp("killed"),
        "--steps",
        "3",
    )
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


def test_r1_and_path_length_keep_replicas_equal(notes):
    check(*notes["judged"])
    assert {"r1", "path"} <= set(notes["judged"][0]["terms"])


def test_fp16_trains_under_loss_scaling(notes):
    check(*notes["fp16"])
    assert [name for name, (first, _) in notes.items() if first["scaled"]] == ["fp16"]


def test_the_process_group_serves_every_run_and_is_destroyed_before_exit(notes):
    assert [note["group_at_exit"] for note in notes["judged"]] == [False, False]
