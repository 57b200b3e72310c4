"""Converted bases through adapt, stylize, sample, the Hub and the app."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from huggingface_hub import ModelCard
from PIL import Image

from ctlgan_hub import (
    CtlganError,
    Decoder,
    Inversion,
    ModelError,
    PortraitPipeline,
    adapt,
    load_style,
    open_base,
    sample,
)
from ctlgan_hub.cli import main
from ctlgan_hub.pictures.tensors import to_tensor
from ctlgan_hub.styles.load import load_base
from ctlgan_hub.trainers.adaptation.base_fit import fit_to_base
from ctlgan_hub.trainers.adaptation.recipes import PRESETS
from space.disk import EXAMPLES
from space.studio import launch
from space.styles import Styles
from tests.support.checkpoints import LATENT, fine_tuned, generator_1024, rosinality, save_base
from tests.support.hub_server import hub  # noqa: F401

PHOTO = str(EXAMPLES / "astronaut.jpg")


@pytest.fixture(scope="module")
def bases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bases")
    return {
        "judged": save_base(rosinality(), folder / "judged"),
        "churches": save_base(rosinality(), folder / "churches", faces=False),
        "large": save_base(generator_1024(), folder / "large", encoder={}),
        "toon": save_base(fine_tuned(generator_1024()), folder / "toon"),
        "w": save_base(fine_tuned(rosinality()), folder / "w", encoder={"space": "w"}),
        "structure": save_base(rosinality(), folder / "structure", encoder={"structure_size": LATENT}),
    }


@pytest.fixture(scope="module")
def quick(vgg_file):
    return {"vgg": vgg_file, "progress": False, "steps": 1}


def pixels(picture):
    return np.asarray(picture if isinstance(picture, Image.Image) else Image.open(picture), dtype=float)


def test_a_base_with_no_encoder_gives_a_style_that_resumes_and_stands_alone(bases, quick, astronaut, tmp_path):
    base = Path(shutil.copytree(bases["judged"], tmp_path / "base"))
    settings = quick | {"base": base, "steps": 2, "preset": "tgan", "batch": 1, "aligned": True}
    unbroken = adapt(PHOTO, **settings)
    adapt(PHOTO, tmp_path / "style", on_step=lambda _: True, **settings)
    resumed = adapt(PHOTO, tmp_path / "style", resume=True, **settings)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), atol=0, rtol=0)
    shutil.rmtree(base)

    style = load_style(tmp_path / "style")
    assert style.encoder is None
    assert style.source.fingerprint() == load_style(bases["judged"]).fingerprint() != style.fingerprint()
    pipe = PortraitPipeline.from_style(style, inversion=Inversion(1, quick["vgg"]))
    assert pipe(astronaut).images[0].size == (256, 256)
    pipe.save_pretrained(tmp_path / "pipe")
    assert PortraitPipeline.from_pretrained(tmp_path / "pipe").decoder.source is not None
    assert ModelCard.load(tmp_path / "style/README.md").data.license == "other"
    with pytest.raises(ModelError, match="does not belong to that base"):
        load_style(tmp_path / "style", bases["w"])


def test_optimising_z_plus_approaches_the_picture(bases, vgg_file):
    decoder, target = load_style(bases["judged"]), next(sample(base=bases["judged"], seeds=[0], truncation=1))
    errors = []
    for steps in (1, 8):
        z_plus = Inversion(steps, vgg_file)(decoder, to_tensor([target]))
        errors.append((decoder(z_plus, noise=decoder.make_noise(0)) - to_tensor([target])).square().mean())
    assert errors[1] < 0.8 * errors[0]
    assert all(parameter.grad is None for parameter in decoder.parameters())


def test_a_base_that_is_not_of_faces_never_looks_for_one(bases, quick, tmp_path, monkeypatch):
    def fail(*_):
        raise AssertionError("looked for a face")

    for name in (
        "trainers.adaptation.exemplars.find_artwork_face",
        "faces.sitters.find_landmarks",
        "trainers.adaptation.sources.parse",
        "trainers.adaptation.windows.parse",
    ):
        monkeypatch.setattr(f"ctlgan_hub.{name}", fail)
    style = adapt(PHOTO, tmp_path / "style", base=bases["churches"], **quick)
    assert style.fingerprint() != style.source.fingerprint()
    flags = ["--style", str(tmp_path / "style"), "-o", str(tmp_path / "out")]
    main(["stylize", PHOTO, *flags, "--inversion-steps", "1", "--vgg", quick["vgg"]])
    main(["sample", *flags, "-n", "2", "--seed", "7"])
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"astronaut.png", "seed0007.png", "seed0008.png"}
    np.testing.assert_array_equal(pixels(tmp_path / "out/seed0008.png"), pixels(next(sample(style, [8]))))


@pytest.mark.parametrize("style", [None, "sketch"])
def test_samples_follow_the_seed_and_the_truncation(style):
    first, again, other = (pixels(x) for x in sample(style, [1, 1, 2]))
    average, same = (pixels(x) for x in sample(style, [1, 2], truncation=0))
    assert (first == again).all() and np.abs(first - other).mean() > 1.5 * np.abs(average - same).mean()
    with pytest.raises(SystemExit, match="truncation must be"):
        main(["sample", "-o", "unused", "--truncation", "2"])


@pytest.mark.parametrize(("name", "size"), [("large", 1024), ("w", 256), ("structure", 256)])
def test_the_default_preset_learns_on_each_kind_of_encoder(bases, quick, faces_folder, tmp_path, name, size):
    photos = {"photos": faces_folder, "aligned_photos": True, "photo_share": 1.0}
    style = adapt(PHOTO, tmp_path / "style", base=bases[name], **quick, **photos)
    base = load_style(bases[name])
    assert (style.adapter is not None) == style.constant.equal(base.constant) == (name == "structure")
    assert not style.blocks[-1].conv.weight.equal(base.blocks[-1].conv.weight)
    pipe = PortraitPipeline.from_style(tmp_path / "style", "cpu")
    photo = pipe.prepare(PHOTO)
    [crop] = pipe(PHOTO, strength=0).images
    assert crop.size == (size, size) and crop.tobytes() == photo.views[0][0].pixels.numpy().tobytes()
    with pytest.raises(CtlganError, match="only the square face frame"):
        pipe(PHOTO, frame="photo")


def test_w_plus_codes_skip_the_mapping_network_and_can_be_scaled(bases):
    pipe = PortraitPipeline.from_style(base=bases["w"], device="cpu")
    w_plus = pipe.encode([pipe.prepare(PHOTO, aligned=True)])[0].codes[0][0].z_plus
    for scale in (1, 0.2):
        expected = pipe.decoder(scale * w_plus, space="w", noise=pipe.decoder.make_noise(0)).clamp(-1, 1)
        assert (to_tensor(pipe(PHOTO, aligned=True, w_scale=scale).images) - expected).abs().mean() < 0.01


def test_a_fine_tuned_generator_is_a_style_of_its_base(bases, tmp_path):
    command = ["stylize", PHOTO, "--aligned", "--base", bases["large"], "-o"]
    runs = {"base": [], "toon": ["--style", bases["toon"]], "blend": ["--blend-with", bases["toon"]]}
    for name, flags in runs.items():
        main([*command, str(tmp_path / name), *flags])
    base, toon, blend = (pixels(tmp_path / name / "astronaut.png") for name in runs)
    assert toon.shape == (1024, 1024, 3) and np.abs(toon - base).mean() > 3
    assert np.abs(blend - (base + toon) / 2).max() <= 1
    for style, cause in (("sketch", "trained with encoder"), (bases["judged"], "14 x 16 codes.*18 x 16")):
        with pytest.raises(SystemExit, match=f"does not belong to that base.*{cause}"):
            main([*command, str(tmp_path / "unused"), "--style", style])


def test_only_a_fingerprint_pairs_a_decoder_with_the_built_in_encoder(bases):
    encoder, lite = load_base()
    assert load_style(lite).encoder.fingerprint() == encoder.fingerprint()
    assert load_style(Decoder(widths=(4,) * 7)).encoder is None
    with pytest.raises(ModelError, match=r"needs encoder \w+, which is not with it"):
        load_style(Path(bases["large"], "decoder"))
    with pytest.raises(ModelError, match="has no encoder/"):
        load_base(bases["judged"])


@pytest.mark.parametrize(
    ("name", "flag"),
    [("judged", {"photos": PHOTO}), ("judged", {"warp": True}), ("w", {"scene_every": 3}), ("w", {"r1": 1})],
)
def test_a_flag_that_cannot_work_on_a_base_is_refused(bases, tmp_path, name, flag):
    with pytest.raises(CtlganError, match=f"--{next(iter(flag)).replace('_', '-')} needs a base with"):
        adapt(PHOTO, tmp_path / "style", base=bases[name], **flag)
    assert not (tmp_path / "style").exists()


def test_the_built_in_base_keeps_every_preset_as_it_is():
    base = open_base()
    assert all(fit_to_base(preset, base, ()) == preset for preset in PRESETS.values())


def test_bases_and_their_styles_travel_through_the_hub(hub, bases, quick):  # noqa: F811
    assert ModelCard.load(Path(bases["structure"], "encoder/README.md")).data.license == "other"
    main(["push", bases["structure"], "ann/base"])
    assert load_base("ann/base")[0].fingerprint() == open_base(bases["structure"]).encoder.fingerprint()
    main(["push", bases["judged"], "ann/base"])
    files = hub.repos["ann/base"].files()
    assert {path.partition("/")[0] for path in files} == {"decoder", "discriminator", "README.md", "samples.jpg"}

    style = adapt(PHOTO, base="ann/base@v2", preset="tgan", batch=1, aligned=True, **quick)
    assert style.facts["recipe"]["r1"] == 10
    style.push_to_hub("ann/style")
    pulled = load_style("ann/style")
    assert (pulled.fingerprint(), pulled.source.fingerprint()) == (style.fingerprint(), style.source.fingerprint())
    cards = [ModelCard(hub.repos[name].files()["README.md"].decode()) for name in ("ann/base", "ann/style")]
    assert all(card.data.license == "other" and "lite" not in card.text for card in cards)
    assert 'base="ann/base@v2"' in cards[0].text


@pytest.mark.parametrize("name", ["large", "churches"])
def test_the_app_paints_and_teaches_on_the_operators_base(bases, vgg_file, tmp_path, name):
    styles, inversion = [bases["toon"]] if name == "large" else [], Inversion(1, vgg_file)
    page = launch(block=False, base=bases[name], styles=styles, inversion=inversion, vgg=vgg_file, steps=1)
    client, photo = Client(page.local_url, verbose=False, analytics_enabled=False), handle_file(PHOTO)
    try:
        shown = client.predict(photo, api_name="/every_style")
        assert [x["caption"] for x in shown] == ["base", "toon"][: 1 + len(styles)]
        pipe = PortraitPipeline.from_style(*styles, base=bases[name], inversion=inversion)
        np.testing.assert_array_equal(pixels(shown[-1]["image"]), pixels(pipe(PHOTO).images[0]))
        with pytest.raises(AppError, match="only the square face frame"):
            client.predict(photo, "base", "photo", api_name="/stylize")

        _, _, taught, file = client.predict([photo], photo, "mine", 10, api_name="/teach")
        assert client.predict(photo, taught, api_name="/stylize")[0]["image"]
        assert load_style(file).reader_fingerprint() == pipe.decoder.reader_fingerprint()
        assert load_style(file).facts["origin"] == "converted"
        load_style(bases["w"]).save_pretrained(tmp_path / "other.zip")
        with pytest.raises(AppError, match="does not belong to that base"):
            client.predict(handle_file(tmp_path / "other.zip"), api_name="/open_style_file")
    finally:
        client.close()
        page.close()


@pytest.mark.parametrize("name", ["judged", "large"])
def test_a_visitor_cannot_bring_a_base_to_the_app(bases, name):
    with pytest.raises(CtlganError, match="its operator chooses"):
        Styles("", (), "cpu", Inversion()).add("eve", "mine", load_style(bases[name]))
