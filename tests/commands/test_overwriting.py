"""Saving over a folder replaces our models in it, and nothing else."""

import json
import runpy
import shutil

import pytest
from PIL import Image

from ctlgan_hub import CtlganError, Discriminator, adapt, open_base
from ctlgan_hub.cli import main
from tests.support import ROOT


def test_an_older_models_parts_go_and_the_users_files_stay(tmp_path, tiny_base):
    base = open_base(tiny_base)
    base.decoder.save_pretrained(tmp_path)
    Discriminator(256, (8,) * 7).save_pretrained(tmp_path / "discriminator")
    (tmp_path / "source").mkdir()
    mine = [tmp_path / "encoder/original.pt", tmp_path / "source/config.json"]
    for file in mine:
        file.write_text("{}")

    base.save_pretrained(tmp_path)

    assert {path.name for path in tmp_path.iterdir()} == {"README.md", "decoder", "encoder", "source"}
    assert all(file.exists() for file in mine)
    assert open_base(tmp_path).decoder.fingerprint() == base.decoder.fingerprint()


def test_a_run_never_overwrites_its_base(tmp_path, tiny_base, faces_folder):
    base = shutil.copytree(tiny_base, tmp_path / "base")
    with pytest.raises(CtlganError, match="would overwrite --base"):
        adapt(f"{faces_folder}/0.png", base, base=base, aligned=True, overwrite=True)


def test_drawing_never_overwrites_its_reference(tmp_path, faces_folder, capsys):
    reference = shutil.copy(f"{faces_folder}/1.png", tmp_path / "0.png")
    before = reference.read_bytes()
    with pytest.raises(SystemExit):
        main(["draw", f"{faces_folder}/0.png", "--aligned", "--reference", str(reference), "-o", str(tmp_path)])
    assert reference.read_bytes() == before and "not overwritten" in capsys.readouterr().err


def test_sampling_replaces_only_its_own_pictures(tmp_path, tiny_base):
    (mine := tmp_path / "seed0001.png").write_text("mine")
    command = ["sample", "--base", tiny_base, "-n", "2", "-o", str(tmp_path)]
    with pytest.raises(SystemExit, match=r"seed0001\.png .* --overwrite"):
        main(command)
    assert list(tmp_path.iterdir()) == [mine] and mine.read_text() == "mine"
    main([*command, "--overwrite"])
    main(command)
    main(["sample", "--base", tiny_base, "--seed", "1", "-o", str(tmp_path / "one.png")])
    assert (tmp_path / "one.png").read_bytes() == mine.read_bytes()


@pytest.mark.parametrize("name", ["figures.json", "sheet.jpg", "plot.png"])
def test_a_report_replaces_only_its_own_files(tmp_path, monkeypatch, name):
    def evaluate(*flags):
        words = ["base", "--photos", "faces", "--output", ".", "--plot", "plot.png", *flags]
        monkeypatch.setattr("sys.argv", ["evaluate.py", *words])
        runpy.run_path(str(ROOT / "training/evaluate.py"), run_name="__main__")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ctlgan_hub.metrics.base_report.evaluate_base", lambda **_: ({}, Image.new("RGB", (8, 8))))
    (mine := tmp_path / name).write_text("mine")
    with pytest.raises(SystemExit, match=f"{name} .* --overwrite"):
        evaluate()
    assert mine.read_text() == "mine"
    evaluate("--overwrite")
    (tmp_path / "plot.png").unlink(missing_ok=True)
    evaluate()
    assert list(json.loads((tmp_path / "figures.json").read_text())) == ["software"]
