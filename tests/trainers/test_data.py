"""Streaming faces from folders."""

import shutil
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ctlgan_hub.trainers import data
from ctlgan_hub.trainers.data import balance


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
