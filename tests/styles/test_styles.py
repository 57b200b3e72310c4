"""Styles on disk: the built-in ones, and those that users save."""

from pathlib import Path

import numpy as np
import pytest
import torch

from ctlgan_hub import Base, Decoder, ModelError, PortraitPipeline, built_in_styles, load_style, pretrained
from ctlgan_hub.hub.cards import model_card, plain
from ctlgan_hub.hub.facts import recipe_of
from ctlgan_hub.models.ctlgan.decoder import Traits
from ctlgan_hub.models.examples import example_faces
from ctlgan_hub.styles.load import load_base
from tests.support import FIXTURES


def test_built_in_weights_fit_their_budget():
    assert sum(file.stat().st_size for file in pretrained.FOLDER.rglob("*.safetensors")) <= 65e6
    assert all(file.stat().st_size < 1.4e6 for file in pretrained.STYLES.iterdir())


def test_every_built_in_style_is_credited_and_paints_its_own_picture(astronaut):
    pictures = []
    for name, facts in built_in_styles().items():
        assert facts["about"] and facts["credit"] and len(facts["exemplars"]) <= 10
        style = load_style(name)
        assert plain(facts["credit"]) in model_card("Decoder", style.card, style.facts)
        if "paints_as" not in facts:
            pictures.append(np.asarray(PortraitPipeline.from_style(style)(astronaut).images[0], dtype=float))
    assert len(pictures) >= 12
    assert min(np.abs(a - b).mean() for i, a in enumerate(pictures) for b in pictures[:i]) > 8


def test_a_saved_style_opens_after_the_built_in_base_is_replaced(sketch, astronaut, tiny_base, tmp_path, monkeypatch):
    expected = sketch(astronaut).images[0]
    sketch.decoder.save_pretrained(tmp_path / "mine")
    monkeypatch.setattr(pretrained, "BASE", Path(tiny_base))
    assert load_base()[0].fingerprint() != sketch.encoder.fingerprint()

    Decoder.from_pretrained(tmp_path / "mine").save_pretrained(tmp_path / "copy")
    assert PortraitPipeline.from_style(tmp_path / "copy", device="cpu")(astronaut).images[0] == expected


def test_a_mismatched_encoder_is_refused_and_both_are_named(sketch, tiny_base):
    other = load_base(tiny_base)[0]
    with pytest.raises(ModelError, match=f"{sketch.encoder.fingerprint()}.*{other.fingerprint()}"):
        PortraitPipeline(other, load_style("sketch"))


def test_a_saved_pipeline_uses_public_names_and_opens(sketch, astronaut, tmp_path):
    sketch.save_pretrained(tmp_path)
    assert not (tmp_path / "decoder/encoder").exists()
    assert "ctlgan_hub." not in (tmp_path / "model_index.json").read_text()
    assert PortraitPipeline.from_pretrained(tmp_path).to("cpu")(astronaut).images == sketch(astronaut).images


def test_a_base_saved_over_a_pipeline_leaves_no_encoder_of_it(tmp_path):
    style = load_style(FIXTURES / "style_v1")
    style.save_pretrained(tmp_path / "decoder")
    Base(style).save_pretrained(tmp_path)
    assert not (tmp_path / "decoder/encoder").exists()


def test_moving_one_built_in_style_leaves_the_others_where_they_are(sketch):
    PortraitPipeline.from_style("renoir").to("meta")
    assert sketch.encoder.device.type == load_style("renoir").encoder.device.type == "cpu"


@pytest.mark.parametrize("text", ['{"about": ', "[]"])
def test_a_damaged_record_of_a_built_in_style_is_named(tmp_path, monkeypatch, text):
    monkeypatch.setattr(pretrained, "STYLES", tmp_path)
    (tmp_path / "sketch.json").write_text(text)
    with pytest.raises(ModelError, match="built-in style sketch, so reinstall"):
        load_style("sketch")


def test_a_saved_style_comes_before_a_built_in_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sketch").mkdir()
    assert load_style("sketch").config.latent_size == 256
    Decoder.from_pretrained(FIXTURES / "style_v1").save_pretrained("sketch")
    assert load_style("sketch").config.latent_size == 8


def test_an_unknown_name_lists_the_built_in_styles():
    with pytest.raises(ModelError, match=r"'skecth'.*sketch"):
        load_style("skecth")


@torch.no_grad()
def test_a_style_of_format_1_still_paints_what_it_did():
    decoder = load_style(FIXTURES / "style_v1")
    stored = np.load(FIXTURES / "style_v1.npz")
    z_plus, structure = decoder.encoder(torch.from_numpy(stored["picture"]))
    noise = [torch.ones_like(x) for x in decoder.make_noise(0, structure.shape[2:])]
    for name, scene in (("portrait", False), ("scene", True)):
        np.testing.assert_allclose(decoder(z_plus, structure, noise=noise, scene=scene), stored[name], atol=1e-3)


def test_a_recipe_keeps_no_path_or_file_name():
    run = {"backbone": "/home/me/resnet", "vgg": "vgg.safetensors", "exemplars": ["mum.jpg"], "seed": 3}
    assert recipe_of(run) == {"exemplars": 1, "seed": 3}


def test_a_base_describes_itself():
    lite = load_style("sketch").traits
    assert lite == Traits(size=256, input_size=256, has_structure=True, faces=True, lite=True) and lite.paints_scenes
    plain = Decoder(64, [8] * 5, 8, first_rgb=4, faces=False).traits
    assert plain == Traits(size=64, input_size=256, has_structure=False, faces=False, lite=False)
    assert not plain.paints_scenes


def test_changing_one_styles_encoder_leaves_the_next_ones_alone(sketch):
    with torch.no_grad():
        load_style("renoir").encoder.merge.bias.add_(1)
    assert load_style("renoir").encoder.fingerprint() == sketch.encoder.fingerprint()


def test_a_card_shows_each_example_beside_its_portrait_and_changes_no_model():
    style = load_style("sketch")
    before = style.encoder.train().fingerprint()
    cells = np.split(np.asarray(style.card_picture(), dtype=float), 4, axis=1)
    assert style.encoder.training and style.encoder.fingerprint() == before
    for face, shown, portrait in zip(example_faces(256), cells[::2], cells[1::2], strict=True):
        assert (shown == np.asarray(face)).all() and np.ptp(portrait, axis=2).mean() < 3 < np.ptp(shown, axis=2).mean()
        assert np.corrcoef(portrait.mean(2)[64:192, 64:192].flat, shown.mean(2)[64:192, 64:192].flat)[0, 1] > 0.5
