"""Killed saves and runs, a full disk, no network and damaged weights."""

import json
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import huggingface_hub
import pytest
import torch
from huggingface_hub.utils import httpx
from safetensors.torch import load_file, save_file

from ctlgan_hub import Base, CtlganError, Decoder, Encoder, ModelError, PortraitPipeline, load_style, pretrained
from ctlgan_hub.cli import main
from ctlgan_hub.hub.folders import finish_saves
from ctlgan_hub.models.features.vgg import Vgg
from tests.support import FIXTURES
from tests.support.faults import contents, kills, room_for
from tests.support.training import Bowl, fit

FIXTURE = FIXTURES / "style_v1"


@pytest.fixture
def old():
    return Decoder.from_pretrained(FIXTURE)


@pytest.fixture
def new(old):
    """The same shapes as `old`, so that a mixture of the two could load."""
    torch.manual_seed(0)
    decoder = Decoder.from_config(old.config, encoder_fingerprint=None)
    decoder.pair_with(Encoder.from_config(old.encoder.config))
    decoder.facts = {"about": "new"}
    return decoder


def as_pipeline(decoder):
    return PortraitPipeline(decoder.encoder, decoder)


@pytest.mark.parametrize(
    ("wrap", "reopen"),
    [
        (lambda style: style, load_style),
        (lambda style: style, lambda folder: Encoder.from_pretrained(folder / "encoder")),
        (Base, Base.from_pretrained),
        (as_pipeline, PortraitPipeline.from_pretrained),
    ],
    ids=["style", "part", "base", "pipeline"],
)
def test_a_save_killed_at_any_point_opens_as_the_old_model_or_the_new(old, new, tmp_path, monkeypatch, wrap, reopen):
    def in_shards(state, folder, **options):
        huggingface_hub.save_torch_state_dict(state, folder, **options | {"max_shard_size": "40KB"})

    monkeypatch.setattr("ctlgan_hub.models.hub.save_torch_state_dict", in_shards)
    folder = tmp_path / "model"
    wrap(old).save_pretrained(folder)
    before = contents(folder)
    assert sum("-of-" in name for name in before) > 1
    with kills(folder, tmp_path / "killed") as copies:
        wrap(new).save_pretrained(folder)
    assert len(copies) > 8 and contents(folder) != before
    for copy in copies:
        reopen(copy)
        assert contents(copy) == (before if copy == copies[0] else contents(folder))


def test_a_killed_save_of_a_base_over_a_style_leaves_none_of_the_style(old, new, tmp_path):
    old.save_pretrained(folder := tmp_path / "model")
    with kills(folder, tmp_path / "killed") as copies:
        Base(new).save_pretrained(folder)
    opened = [load_style(copy).fingerprint() for copy in copies]
    assert opened == [old.fingerprint()] + [new.fingerprint()] * (len(copies) - 1)
    assert all(contents(copy) == contents(folder) for copy in copies[1:])


def test_a_killed_first_save_opens_by_its_bare_name_and_a_zip_is_one_rename(old, new, tmp_path, monkeypatch):
    with kills(folder := tmp_path / "model", tmp_path / "killed") as copies:
        old.save_pretrained(folder)
    monkeypatch.chdir(copies[1].parent)
    assert load_style(copies[1].name).fingerprint() == old.fingerprint()

    old.save_pretrained(folder / "a.zip")
    with kills(folder, tmp_path / "zips") as copies:
        new.save_pretrained(folder / "a.zip")
    assert [load_style(x / "a.zip").fingerprint() for x in (*copies, folder)] == [old.fingerprint(), new.fingerprint()]


def test_sigkill_between_two_renames(tmp_path):
    script = """
import os, pathlib, signal, sys
from ctlgan_hub.hub.folders import staged
from tests.support import FIXTURES, ROOT
def replace(path, target):
    os.replace(path, target)
    return os.kill(os.getpid(), signal.SIGKILL) if target.is_file() else target
pathlib.Path.replace = replace
with staged(sys.argv[1]) as scratch:
    for name in "ab":
        (scratch / name).write_text("new")
"""
    for name in "ab":
        (tmp_path / name).write_text("old")
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == -signal.SIGKILL
    assert {(tmp_path / name).read_text() for name in "ab"} == {"old", "new"}
    finish_saves(tmp_path)
    assert contents(tmp_path) == {"a": b"new", "b": b"new"}


def test_finishing_a_save_follows_no_link_out_of_its_folder(old, tmp_path):
    with kills(folder := tmp_path / "model", tmp_path / "killed") as copies:
        old.save_pretrained(folder)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (copies[1] / "encoder").symlink_to(elsewhere)
    with pytest.raises(ModelError, match="links outside"):
        load_style(copies[1])
    assert not any(elsewhere.iterdir())


def test_a_run_killed_at_any_point_of_any_save_ends_where_an_unbroken_one_does(tmp_path):
    run = partial(fit, steps=3, save_every=0)
    with kills(folder := tmp_path / "run", tmp_path / "killed") as copies:
        unbroken = run(folder)[1]
    ways = set()
    for copy in copies:
        finish_saves(probe := shutil.copytree(copy, tmp_path / "probes" / copy.name))
        step = json.loads((probe / "run.json").read_text())["reached"]["step"] if contents(probe) else 0
        ways.add(step)
        if step == 3:
            assert (probe / "x.json").read_text() == unbroken and not (probe / "checkpoint.pt").exists()
        else:
            assert run(copy, resume=step > 0)[1] == unbroken
            assert {path.name for path in copy.iterdir()} == {"run.json", "samples.jpg", "x.json"}
    assert ways == {0, 1, 2, 3}


def test_a_damaged_checkpoint_is_named_and_a_sound_one_is_offered(tmp_path):
    fit(tmp_path, lambda now: True)
    with pytest.raises(CtlganError, match="pass --resume or --overwrite"):
        fit(tmp_path)
    (file := tmp_path / "checkpoint.pt").write_bytes(file.read_bytes()[:500])
    with pytest.raises(CtlganError, match=r"checkpoint\.pt is damaged"):
        fit(tmp_path, resume=True)


@pytest.mark.parametrize("name", ["model", "model.zip"])
def test_no_room_for_weights_is_named_and_the_old_model_stays(old, new, tmp_path, name):
    old.save_pretrained(tmp_path / name)
    before = contents(tmp_path)
    with pytest.raises(CtlganError, match=r"^cannot write to [^.]*: File too large$"), room_for(8000):
        new.save_pretrained(tmp_path / name)
    assert contents(tmp_path) == before and not list(tmp_path.rglob(".*"))


def test_no_room_for_a_checkpoint_is_named_and_the_run_resumes(tmp_path, monkeypatch):
    def heavy(self, *arguments):
        plain(self, *arguments)
        self.register_buffer("ballast", torch.zeros(50_000))

    plain = Bowl.__init__
    monkeypatch.setattr(Bowl, "__init__", heavy)
    fit(tmp_path / "a", lambda now: True)
    with pytest.raises(CtlganError, match=r"^cannot write to .*a: File too large$"), room_for(100_000):
        fit(tmp_path / "a", resume=True, save_every=0)
    assert fit(tmp_path / "a", resume=True)[1] == fit(tmp_path / "b")[1]


def test_no_room_for_a_portrait_is_one_line_and_leaves_no_file(faces_folder, tmp_path):
    with pytest.raises(SystemExit, match=r"^error: cannot write to .*: File too large$"), room_for(8000):
        main(["stylize", f"{faces_folder}/0.png", "--aligned", "-o", str(tmp_path)])
    assert not any(tmp_path.iterdir())


def test_no_room_to_unpack_a_zip_is_not_called_damage(old, tmp_path):
    old.save_pretrained(tmp_path / "a.zip")
    with pytest.raises(CtlganError, match="File too large"), room_for(8000):
        load_style(tmp_path / "a.zip")


@pytest.mark.parametrize(("offline", "cause"), [(True, "HF_HUB_OFFLINE is set"), (False, "check the network")])
def test_a_first_download_without_a_network_says_so(tmp_path, monkeypatch, offline, cause):
    def unreachable(transport, request):
        raise httpx.ConnectError("Temporary failure in name resolution")

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", unreachable)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", tmp_path)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", offline)
    with pytest.raises(ModelError, match=f"^cannot get timm/vgg16.*downloads once.*{cause}$"):
        Vgg()


def cut(file):
    file.write_bytes(file.read_bytes()[:-100])


def poison(file):
    save_file({name: x * torch.nan for name, x in load_file(file).items()}, file)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [(cut, r"sketch\.safetensors is damaged"), (Path.unlink, "No such file"), (poison, "not finite")],
)
def test_a_damaged_built_in_style_is_named(tmp_path, monkeypatch, damage, cause):
    for file in pretrained.STYLES.glob("sketch.*"):
        shutil.copy(file, tmp_path)
    monkeypatch.setattr(pretrained, "STYLES", tmp_path)
    damage(tmp_path / "sketch.safetensors")
    with pytest.raises(ModelError, match=f"built-in style sketch, so reinstall.*{cause}"):
        load_style("sketch")


def test_other_damaged_weight_files_are_named(tmp_path):
    cut(file := shutil.copytree(FIXTURE, tmp_path / "style") / "diffusion_pytorch_model.safetensors")
    for read in (lambda: load_style(file.parent), lambda: Vgg(str(file))):
        with pytest.raises(ModelError, match=f"{file.name} is damaged or cut short"):
            read()


def test_one_changed_bit_of_a_saved_style_is_noticed(old, tmp_path):
    old.save_pretrained(tmp_path)
    data = bytearray((file := tmp_path / "diffusion_pytorch_model.safetensors").read_bytes())
    data[-4] ^= 1
    file.write_bytes(data)
    with pytest.raises(ModelError, match=f"{file.name} is damaged: it has changed"):
        load_style(tmp_path)
