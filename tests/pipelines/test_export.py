"""An exported style paints under onnxruntime what the pipeline paints in torch."""

import sys

import numpy as np
import onnxruntime
import pytest
import torch

from ctlgan_hub import PortraitPipeline, built_in_styles, load_style
from ctlgan_hub.cli import main
from ctlgan_hub.devices import full_precision
from ctlgan_hub.pipelines.export import export_onnx
from tests.support import ROOT
from tests.support.checkpoints import LATENT, rosinality, save_base
from tests.support.landmarks import DOLL


@pytest.fixture(autouse=True)
def in_fp32():
    with full_precision():
        yield


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A built-in style with a strong warp, and its file."""
    style, file = load_style("cartoon"), tmp_path_factory.mktemp("onnx") / "style.onnx"
    del style.facts["shape"]
    style.adapter.warp.normal_(0, 0.02, generator=torch.Generator().manual_seed(0))
    export_onnx(style, file, seed=3)
    return style, file


def difference(file, style, photo, strength, seed, size=None):
    pipeline = PortraitPipeline.from_style(style, "cpu")
    framing = {"aligned": True, "size": size or pipeline.decoder.traits.size}
    face = pipeline.prepare(photo, **framing).views[0][0].pixels[0].numpy()
    [ours] = onnxruntime.InferenceSession(file).run(None, {"face": face, "strength": np.array(strength, np.float32)})
    return np.abs(ours - np.asarray(pipeline(photo, **framing, strength=strength, seed=seed).images[0], dtype=int))


@pytest.mark.parametrize("strength", [0, 0.6, 1])
def test_the_file_matches_torch_at_any_strength(exported, faces_folder, strength):
    levels = difference(exported[1], exported[0], f"{faces_folder}/0.png", strength, seed=3)
    assert levels.shape == (256, 256, 3) and levels.max() <= 1


def test_a_face_shape_and_a_caricature_are_exported(faces_folder, tmp_path):
    style = load_style("sketch")
    style.facts |= {"shape": DOLL, "exaggerate": 1}
    export_onnx(style, file := tmp_path / "doll.onnx")
    for strength in (0.5, 1):
        assert difference(file, style, f"{faces_folder}/1.png", strength, seed=0).mean() < 0.2


@pytest.mark.parametrize("style", ["ukiyo-e", "van-gogh"])
def test_a_large_export_is_the_large_portrait_in_the_sitters_colouring(hopper, tmp_path, style):
    main(["export", style, "--size", "1024", "-o", str(tmp_path / "large.onnx")])
    face = hopper.crop((100, 50, 420, 370)).resize((1024, 1024))
    levels = difference(tmp_path / "large.onnx", style, face, 1, seed=0, size=1024)
    assert levels.shape == (1024, 1024, 3) and levels.max() <= 1


def test_the_file_keeps_its_seed_and_credit_and_no_path(exported, faces_folder):
    style, file = exported
    assert difference(file, style, f"{faces_folder}/0.png", 1, seed=0).max() > 5
    facts = onnxruntime.InferenceSession(file).get_modelmeta().custom_metadata_map
    assert (facts["seed"], facts["credit"]) == ("3", built_in_styles()["cartoon"]["credit"])
    assert list(file.parent.iterdir()) == [file] and str(ROOT).encode() not in file.read_bytes()


def test_the_command_exports_a_converted_base_and_overwrites_only_when_asked(faces_folder, tmp_path):
    base = save_base(rosinality(), tmp_path / "base", encoder={"structure_size": LATENT, "space": "w"})
    (file := tmp_path / "a.onnx").write_text("mine")
    with pytest.raises(SystemExit, match=r"a\.onnx exists.*--overwrite"):
        main(["export", base, "-o", str(file)])
    assert file.read_text() == "mine"
    main(["export", base, "-o", str(file), "--overwrite", "--seed", "2"])
    assert difference(file, base, f"{faces_folder}/1.png", 0.8, seed=2).max() <= 1


def test_refusals_are_one_line_and_write_nothing(tmp_path, monkeypatch):
    base, output = save_base(rosinality(), tmp_path / "base"), ["-o", str(tmp_path / "out/a.onnx")]
    for arguments, message in [
        ([base, *output], "cannot be exported: it has no encoder"),
        (["sketch", "--seed", "-1", *output], "seed must be"),
        (["sketch", "--size", "2048", *output], "size must be from 16 to 1024"),
        (["sketch", "-o", str(tmp_path)], "is a folder"),
    ]:
        with pytest.raises(SystemExit, match=message):
            main(["export", *arguments])
    monkeypatch.delitem(sys.modules, "ctlgan_hub.pipelines.export")
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    with pytest.raises(SystemExit, match=r"^error: exporting needs onnxscript: pip install 'ctlgan-hub\[onnx\]'$"):
        main(["export", "sketch", *output])
    assert not (tmp_path / "out").exists()
