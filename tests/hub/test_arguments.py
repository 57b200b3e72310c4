"""The standard arguments of diffusers and huggingface_hub, on a model, a base and both pipelines alike."""

import pytest
import torch

from ctlgan_hub import Base, CtlganError, Decoder, DrawingPipeline, PortraitPipeline, load_style, pull
from tests.support import FIXTURES
from tests.support.hub_server import hub  # noqa: F401

SAVED = {Decoder: "saved_v1/style", Base: "base_v1", PortraitPipeline: "saved_v1/style", DrawingPipeline: "drawing_v1"}


@pytest.fixture(scope="module", params=SAVED, ids=lambda kind: kind.__name__)
def model(request):
    return request.param.from_pretrained(FIXTURES / SAVED[request.param])


def fingerprints(model):
    parts = [model, model.encoder] if isinstance(model, Decoder) else model.components.values()
    return [part.fingerprint() for part in parts]


def test_a_save_pushes_when_it_is_asked_to(hub, model, tmp_path):
    options = {"commit_message": "Mine", "commit_description": "All of it", "private": None, "create_pr": False}
    version = model.save_pretrained(save_directory=tmp_path / "a", push_to_hub=True, repo_id="ann/mine", **options)
    assert str(version) == "ann/mine@v1"
    assert hub.repos["ann/mine"].private and hub.repos["ann/mine"].messages == [("Mine", "All of it")]
    assert "samples.jpg" in hub.repos["ann/mine"].files()
    for source in (tmp_path / "a", "ann/mine"):
        opened = type(model).from_pretrained(pretrained_model_name_or_path=source, torch_dtype=torch.float32)
        assert fingerprints(opened) == fingerprints(model)


def test_half_zip_and_subfolder_are_honoured(model, tmp_path):
    for name in ("full", "half"):
        model.save_pretrained(tmp_path / name, half=name == "half", safe_serialization=True, variant=None)
    full, half = (sum(x.stat().st_size for x in (tmp_path / n).rglob("*.safetensors")) for n in ("full", "half"))
    assert half < full
    model.save_pretrained(tmp_path / "one.zip")
    kind = type(model)
    for opened in (kind.from_pretrained(tmp_path, subfolder="half"), kind.from_pretrained(tmp_path / "one.zip")):
        assert fingerprints(opened) == fingerprints(model)


def test_what_cannot_be_honoured_is_refused_by_name_before_anything_is_done(hub, model, tmp_path):
    for name, value in {"torch_dtype": torch.float16, "dtype": torch.bfloat16, "device_map": "auto", "tokn": 1}.items():
        for read in (type(model).from_pretrained, load_style, pull):
            with pytest.raises(CtlganError, match=f"^{name}="):
                read("ann/mine", **{name: value})
    for name, value in {"create_pr": True, "safe_serialization": False, "variant": "fp16", "privat": False}.items():
        with pytest.raises(CtlganError, match=f"^{name}="):
            model.push_to_hub("ann/mine", **{name: value})
        with pytest.raises(CtlganError, match=f"^{name}="):
            model.save_pretrained(tmp_path / "a", push_to_hub=True, repo_id="ann/mine", **{name: value})
    with pytest.raises(CtlganError, match="needs repo_id="):
        model.save_pretrained(tmp_path / "a", push_to_hub=True)
    model.save_pretrained(tmp_path / "a", is_main_process=False)
    assert not hub.tokens and not (tmp_path / "a").exists()


def test_a_built_in_style_refuses_them_too():
    with pytest.raises(CtlganError, match=r"^torch_dtype="):
        PortraitPipeline.from_style("sketch", torch_dtype=torch.float16)
