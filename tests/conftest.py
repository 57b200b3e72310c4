"""Small inputs that every test shares. Nothing here needs the network."""

import os

os.environ["HF_HUB_OFFLINE"] = "1"
os.environ.pop("HF_HUB_ETAG_TIMEOUT", None)  # the mock Hub is reached with the library's own patience
os.environ["OMP_NUM_THREADS"] = "1"

import pytest
import torch
from hypothesis import settings
from PIL import Image
from safetensors.torch import save_file
from torch import nn
from torchvision.models.vgg import cfgs, make_layers

from ctlgan_hub import Decoder, Encoder, PortraitPipeline
from ctlgan_hub.models.ctlgan.irse import IrSe
from tests.support import ROOT
from tests.support.checkpoints import SMALL
from tests.support.small import shrink

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def small_training():
    with pytest.MonkeyPatch.context() as patch:
        shrink(patch)
        yield


@pytest.fixture(scope="session")
def astronaut():
    return Image.open(ROOT / "space/examples/astronaut.jpg").convert("RGB")


@pytest.fixture(scope="session")
def hopper():
    return Image.open(ROOT / "space/examples/grace_hopper.jpg").convert("RGB")


@pytest.fixture(scope="session")
def street(astronaut, hopper, tmp_path_factory):
    """A sitter, and a passer-by."""
    picture = Image.new("RGB", (640, 512))
    picture.paste(hopper), picture.paste(astronaut.crop((100, 0, 356, 256)).resize((110, 110)), (520, 60))
    picture.save(file := tmp_path_factory.mktemp("street") / "street.png")
    return file


@pytest.fixture(scope="session")
def sketch():
    return PortraitPipeline.from_style("sketch", device="cpu")


@pytest.fixture(scope="session")
def vgg_file(tmp_path_factory):
    """VGG16's layout with random weights."""
    torch.manual_seed(0)
    layers = make_layers(cfgs["D"])
    for layer in layers:
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(layer.weight)
    file = tmp_path_factory.mktemp("vgg") / "vgg.safetensors"
    save_file({f"features.{name}": x for name, x in layers.state_dict().items()}, file)
    return str(file)


@pytest.fixture(scope="session")
def arcface_file(tmp_path_factory):
    """The public file's layout, narrow and with random weights."""
    torch.manual_seed(0)
    network = IrSe(*SMALL.values())
    network.output_layer = nn.Sequential(
        nn.BatchNorm2d(48), nn.Dropout(), nn.Flatten(), nn.Linear(48 * 7 * 7, 16), nn.BatchNorm1d(16)
    )
    file = tmp_path_factory.mktemp("arcface") / "model_ir_se50.pth"
    torch.save(network.state_dict(), file)
    return str(file)


@pytest.fixture(scope="session")
def tiny_base(tmp_path_factory):
    """A folder with an untrained encoder/ and decoder/ of a few channels."""
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("base")
    # With 8 channels, oneDNN corrupts memory in the backward pass of the backbone's strided 1x1 convolutions.
    encoder = Encoder((32,) * 4, structure_size=8, transformer_width=16, transformer_depth=1, latent_size=8)
    decoder = Decoder(widths=(8,) * 7, latent_size=8, mapping_depth=1, encoder_fingerprint=encoder.fingerprint())
    encoder.save_pretrained(folder / "encoder")
    decoder.save_pretrained(folder / "decoder")
    return str(folder)


@pytest.fixture(scope="session")
def faces_folder(tmp_path_factory, astronaut, hopper):
    """Four roughly aligned 256 px faces."""
    folder = tmp_path_factory.mktemp("faces")
    crops = [astronaut.crop((135, 20, 315, 200)), hopper.crop((100, 50, 420, 370))]
    for index, crop in enumerate([*crops, *(x.transpose(Image.Transpose.FLIP_LEFT_RIGHT) for x in crops)]):
        crop.resize((256, 256)).save(folder / f"{index}.png")
    return str(folder)
