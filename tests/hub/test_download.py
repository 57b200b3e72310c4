"""Downloading part of another project's weights."""

import pytest
import torch
from huggingface_hub import constants, hf_hub_download
from safetensors.torch import save

from ctlgan_hub import ModelError
from ctlgan_hub.models.features.weights import read_weights
from tests.support.hub_server import Repo, hub  # noqa: F401

WANTED = {"0.bias": torch.arange(3.0), "0.weight": torch.arange(300_000.0).view(3, -1)}
HEAD = 1000
FILE = save({f"features.{name}": x for name, x in WANTED.items()} | {"head": torch.ones(HEAD)}, {"format": "pt"})


def publish(hub, data):
    hub.repos["timm/net"] = Repo(private=False, commits={"0" * 40: {"model.safetensors": data}})


def test_only_the_wanted_tensors_are_read_and_only_once(hub, monkeypatch, capsys):
    publish(hub, FILE[: -4 * HEAD])  # so reading any further would fail
    torch.testing.assert_close(read_weights("timm/net", "features."), WANTED)
    assert "1.20M/1.20M" in capsys.readouterr().err
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    torch.testing.assert_close(read_weights("timm/net", "features."), WANTED)
    assert hub.served == ["timm/net/model.safetensors"]


def test_tensors_that_do_not_come_first_are_found(hub):
    publish(hub, FILE)
    torch.testing.assert_close(read_weights("timm/net", "he"), {"ad": torch.ones(HEAD)})


def test_a_whole_file_in_the_cache_is_used(hub):
    publish(hub, FILE)
    hf_hub_download("timm/net", "model.safetensors")
    hub.tokens.clear()
    torch.testing.assert_close(read_weights("timm/net", "features."), WANTED)
    assert not hub.tokens, "the Hub was asked"


def test_a_download_that_is_cut_short_keeps_nothing(hub):
    publish(hub, FILE[:1_100_000])
    with pytest.raises(ModelError, match=r"^cannot get timm/net.*cut short$"):
        read_weights("timm/net", "features.")
    publish(hub, FILE)
    torch.testing.assert_close(read_weights("timm/net", "features."), WANTED)
