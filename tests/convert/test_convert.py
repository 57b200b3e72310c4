"""`ctlgan convert`: the files that users bring, and those that it must refuse."""

import pickle
import re
from argparse import Namespace
from pathlib import Path

import pytest
import torch
from huggingface_hub import ModelCard

from ctlgan_hub import ModelError, convert_checkpoint, open_base
from ctlgan_hub.cli import main
from ctlgan_hub.convert import checkpoint as reading
from tests.support.checkpoints import generator_1024, psp_1024, rosinality
from tests.support.hub_server import Repo, hub  # noqa: F401


@pytest.fixture
def convert(tmp_path):
    def run(checkpoint, **options):
        torch.save(checkpoint, tmp_path / "public.pt", **options)
        return convert_checkpoint(tmp_path / "public.pt")

    return run


def fingerprints(base):
    return {name: model.fingerprint() for name, model in base.components.items()}


def test_every_variation_of_a_checkpoint_gives_the_same_base(convert, monkeypatch):
    plain = rosinality()
    expected = fingerprints(convert(plain))
    assert list(expected) == ["decoder", "discriminator"]
    training = plain | {"g": generator_1024()["g_ema"], "args": Namespace(size=256), "g_optim": {"state": {0: {}}}}
    parallel = {part: {f"module.{name}": x for name, x in state.items()} for part, state in plain.items()}
    noisy = plain | {"g_ema": plain["g_ema"] | {"noises.noise_0": torch.ones(1, 1, 4, 4)}}
    for variation in (training, parallel, noisy, {"g": plain["g_ema"], "d": plain["d"]}):
        assert fingerprints(convert(variation)) == expected
    assert fingerprints(convert(plain["g_ema"])) == {"decoder": expected["decoder"]}
    monkeypatch.setattr(torch.serialization, "location_tag", lambda _: "cuda:0")
    assert fingerprints(convert(plain)) == expected
    with pytest.raises(ModelError, match=r"before 1\.6.*If you trust it"):
        convert(plain, _use_new_zipfile_serialization=False)


def test_the_architecture_comes_from_the_tensors(convert):
    large = convert(generator_1024()).decoder
    assert (large.config.resolution, list(large.config.widths[-4:]), large.latent_count) == (1024, [12, 8, 6, 4], 18)
    above_32 = re.compile(r"convs\.([6-9]|1.)\.|to_rgbs\.[3-9]|style\.[3-8]")
    small = convert({name: x for name, x in rosinality()["g_ema"].items() if not above_32.match(name)}).decoder
    assert (small(torch.randn(1, 16)).shape, small.config.mapping_depth) == ((1, 3, 32, 32), 2)


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("g_ema", {"convs.3.activate.bias": None}, "generator .* lacks 'convs.3.activate.bias'"),
        ("g_ema", {"res.0.weight": torch.ones(1)}, "has no res.0.weight"),
        ("g_ema", {"convs.0.conv.blur.kernel": torch.ones(4, 4)}, r"not the \[1, 3, 3, 1\] filter"),
        ("g_ema", {"conv1.conv.weight": torch.ones(1, 16, 16, 1, 1)}, "size mismatch"),
        ("g_ema", {"conv1.noise.weight": torch.tensor([torch.nan])}, "not finite"),
        ("g_ema", {"input.input": None}, "no StyleGAN2 generator"),
        ("d", {"final_conv.0.weight": None}, "discriminator .* lacks"),
    ],
)
def test_another_architecture_is_refused_in_one_line(convert, part, change, message):
    checkpoint = rosinality()
    checkpoint[part] |= change
    with pytest.raises(ModelError, match=rf"^cannot convert .*public\.pt: .*{message}.*$"):
        convert(checkpoint)


def test_the_average_latent_is_added_unless_psp_did_not():
    average = torch.ones(2)
    for options, added in (({}, True), (None, True), ({"start_from_latent_avg": False}, False)):
        assert (reading._latent_average({"opts": options, "latent_avg": average}) is average) == added


@torch.no_grad()
def test_e4e_adds_its_first_latent_to_the_others_and_gives_w(convert):
    checkpoint, photo = psp_1024(), torch.randn(1, 3, 256, 256)
    psp, e4e = (
        convert(checkpoint | {"opts": {"encoder_type": kind}}).encoder
        for kind in ("GradualStyleEncoder", "Encoder4Editing")
    )
    expected = psp(photo).z_plus
    expected[:, 1:] += (expected - checkpoint["latent_avg"])[:, :1]
    torch.testing.assert_close(e4e(photo).z_plus, expected)
    assert (psp.config.space, e4e.config.space) == ("z", "w")
    with pytest.raises(ModelError, match="its encoder is a 'SingleStyleCodeEncoder'"):
        convert(checkpoint | {"opts": Namespace(encoder_type="SingleStyleCodeEncoder")})


class Trap:
    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return Path.touch, (self.file,)


def test_no_code_in_a_pickle_runs(tmp_path):
    sprung, file = tmp_path / "sprung", tmp_path / "public.pt"
    torch.save(rosinality() | {"args": Trap(sprung)}, file)
    with pytest.raises(ModelError, match="would run"):
        convert_checkpoint(file)
    file.write_bytes(pickle.dumps(Trap(sprung)))
    with pytest.raises(ModelError, match=r"refused|not a PyTorch checkpoint"):
        convert_checkpoint(file)
    assert not sprung.exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("ffhq.pkl", b"", "NVIDIA pickle.*convert_weight.py"),
        ("renamed.pt", b"\x80\x03cdnnlib.tflib.network\nNetwork\n.", "NVIDIA pickle.*convert_weight.py"),
        ("ada.pt", b"\x80\x03ctorch_utils.persistence\n_reconstruct\n.", "NVIDIA pickle.*export_weights.py"),
        ("empty.pt", b"", "damaged"),
        ("page.pt", b"<html>Quota exceeded</html>", "damaged"),
        ("missing.pt", None, "is not a file"),
    ],
)
def test_a_file_that_is_not_a_checkpoint_is_named_and_nothing_is_written(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(SystemExit, match=f"error: .*{name}.*{message}"):
        main(["convert", str(tmp_path / name), "-o", str(tmp_path / "base")])
    assert not (tmp_path / "base").exists()


def test_a_folder_is_replaced_only_when_asked_and_then_keeps_no_old_part(tmp_path):
    torch.save(rosinality(), tmp_path / "first.pt")
    torch.save(generator_1024(), tmp_path / "second.pt")
    main(["convert", str(tmp_path / "first.pt"), "-o", str(folder := tmp_path / "base")])
    (folder / "notes.txt").write_text("mine")
    second = ["convert", str(tmp_path / "second.pt"), "-o", str(folder), "--no-faces", "--credit", "LSUN churches"]
    with pytest.raises(SystemExit, match="--overwrite"):
        main(second)
    assert open_base(folder).decoder.config.resolution == 256
    main([*second, "--overwrite"])
    assert {path.name for path in folder.iterdir()} == {"decoder", "README.md", "notes.txt"}
    assert not open_base(folder).decoder.traits.faces
    for file in folder.rglob("README.md"):
        card = ModelCard.load(file)
        assert card.data.license == "other" and "LSUN churches" in card.text and "lite" not in card.text


def test_a_file_on_the_hub_converts(hub, convert, tmp_path):  # noqa: F811
    expected = fingerprints(convert(rosinality()))
    hub.repos["ann/public"] = repo = Repo(private=False)
    repo.refs["v1"] = repo.commit({"models/g.pt": (tmp_path / "public.pt").read_bytes()})
    for source in ("ann/public/models/g.pt", "ann/public@v1:models/g.pt"):
        assert fingerprints(convert_checkpoint(source)) == expected
    with pytest.raises(ModelError, match=r"cannot find ann/public/g\.pt here or on the Hub"):
        convert_checkpoint("ann/public/g.pt")
