import copy
import json
import shutil
from pathlib import Path

import pytest
import torch
from huggingface_hub import PyTorchModelHubMixin
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

from ctlgan_hub import Decoder, Encoder, ModelError
from ctlgan_hub.faces.align import align
from ctlgan_hub.faces.detect import find_landmarks
from ctlgan_hub.models.ctlgan.folded import folded
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.styles.load import load_base

WEIGHTS = "diffusion_pytorch_model.safetensors"


@pytest.fixture(scope="module")
def models(tiny_base):
    return [model.requires_grad_(False) for model in load_base(tiny_base)]


@pytest.fixture(params=[Encoder, Decoder])
def saved(request, tiny_base, tmp_path):
    return request.param, Path(shutil.copytree(Path(tiny_base, request.param.__name__.lower()), tmp_path / "model"))


def test_z_z_plus_and_w_plus_give_one_picture(models):
    decoder, z = models[1], torch.randn(2, 8)
    noise = decoder.make_noise(0)
    expected = decoder(z, noise=noise)
    assert expected.shape == (2, 3, 256, 256)
    torch.testing.assert_close(decoder(z[:, None].repeat(1, 14, 1), noise=noise), expected, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(decoder(decoder.to_w_plus(z), space="w", noise=noise), expected)


def test_a_structure_code_stands_in_for_the_decoders_own(models):
    decoder, z = models[1], torch.randn(1, 8)
    own, other = decoder.coarse(decoder.to_w_plus(z))[0], torch.randn(1, 8, 32, 32)
    torch.testing.assert_close(decoder(z, own), decoder(z))
    assert (decoder(z, other) - decoder(z)).abs().mean() > 0.05


@given(rows=st.integers(1, 5), columns=st.integers(1, 5))
def test_any_multiple_of_32_comes_back_at_its_size_and_batches_agree(models, rows, columns):
    encoder, decoder = models
    pictures = torch.rand(2, 3, 32 * rows, 32 * columns, generator=torch.Generator().manual_seed(0))
    z_plus, structure = encoder(pictures)
    result = decoder(z_plus, structure)
    assert result.shape == pictures.shape
    assert encoder.parse(structure).shape == (2, len(Region), 8 * rows, 8 * columns)
    torch.testing.assert_close(decoder(*encoder(pictures[1:])), result[1:], atol=1e-3, rtol=1e-3)


def test_widths_must_fit_the_resolution():
    with pytest.raises(ModelError, match="make a 256 px decoder, not 512"):
        Decoder(resolution=512)


def test_saving_in_half_precision_keeps_the_fingerprint(saved, tmp_path):
    kind, folder = saved
    model = kind.from_pretrained(folder)
    model.save_pretrained(tmp_path / "half", half=True)
    again = kind.from_pretrained(tmp_path / "half")
    assert isinstance(again, PyTorchModelHubMixin)
    assert (again.fingerprint(), again.dtype, again.config.format_version) == (model.fingerprint(), torch.float32, 2)
    assert "non-commercial" in (tmp_path / "half/README.md").read_text()


@pytest.mark.parametrize("fault", ["Missing", "Unexpected"])
def test_wrong_weights_raise(saved, fault):
    kind, folder = saved
    state = {name: tensor.clone() for name, tensor in load_file(folder / WEIGHTS).items()}
    if fault == "Missing":
        del state[next(name for name in state if name.endswith("bias"))]
    else:
        state["stray"] = torch.zeros(1)
    save_file(state, folder / WEIGHTS)
    with pytest.raises(ModelError, match=fault):
        kind.from_pretrained(folder)


def test_a_newer_format_is_refused(saved):
    kind, folder = saved
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"format_version": 3}))
    with pytest.raises(ModelError, match="format version is 3"):
        kind.from_pretrained(folder)


def test_a_truncated_weight_file_is_refused(saved):
    kind, folder = saved
    (folder / WEIGHTS).write_bytes((folder / WEIGHTS).read_bytes()[:-100])
    with pytest.raises(ModelError, match="cannot open"):
        kind.from_pretrained(folder)


def test_the_built_in_base_gives_back_a_face_and_parses_it(astronaut):
    from ctlgan_hub.metrics.base import psnr
    from ctlgan_hub.pictures.tensors import to_tensor

    encoder, decoder = (model.requires_grad_(False) for model in load_base())
    face = to_tensor([align(astronaut, find_landmarks(astronaut)[0]).crop])
    z_plus, structure = encoder(face)
    assert psnr(face, decoder(z_plus, structure)) > 29
    assert psnr(face, decoder(z_plus)) > 15
    regions = encoder.parse(structure)[0].argmax(0)
    assert [regions[y, x] for x, y in ((23, 38), (32, 36), (32, 8))] == [Region.SKIN, Region.NOSE, Region.HAIR]


def test_a_folded_encoder_gives_the_same_codes_and_follows_new_weights(sketch):
    encoder, picture = copy.deepcopy(sketch.encoder), torch.rand(1, 3, 64, 64)
    first = folded(encoder, torch.float32)
    assert folded(encoder, torch.float32) is first
    with torch.no_grad():
        torch.testing.assert_close(first(picture), encoder(picture), atol=1e-3, rtol=1e-3)
        encoder.merge.bias += 1
        torch.testing.assert_close(folded(encoder, torch.float32)(picture), encoder(picture), atol=1e-3, rtol=1e-3)
