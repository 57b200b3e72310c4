"""Saving over a folder replaces our models in it, and nothing else."""

import shutil

import pytest

from ctlgan_hub import CtlganError, Discriminator, adapt, open_base
from ctlgan_hub.cli import main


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
