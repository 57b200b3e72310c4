"""Both phases of APDrawing and the pen, on tiny models, and the pipeline on what they save."""

import argparse
import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from ctlgan_hub import CtlganError, DrawingPipeline, ModelError, NoFaceError, PictureError, StyleBank
from ctlgan_hub.commands import draw
from ctlgan_hub.trainers.drawing import pen, style_bank
from ctlgan_hub.trainers.drawing import recipes as drawing_recipes
from ctlgan_hub.trainers.drawing import trainer as drawing
from ctlgan_hub.trainers.harness import Progress, Run
from ctlgan_hub.trainers.settings import resolve


@pytest.fixture(scope="module")
def drawings(tmp_path_factory):
    """Three sheets of thin strokes, then three of thick ones."""
    folder, rng = tmp_path_factory.mktemp("drawings"), np.random.default_rng(0)
    for index in range(6):
        sheet = Image.new("L", (128, 128), 255)
        ImageDraw.Draw(sheet).line(rng.integers(128, size=60).tolist(), 0, 1 if index < 3 else 6)
        sheet.save(folder / f"{index}.png")
    return folder


@pytest.fixture(scope="module")
def shared(drawings, vgg_file):
    return {"drawings": [str(drawings)], "aligned": True, "vgg": vgg_file, "progress": False}


def train_bank(folder, shared, stop=None, **changes):
    settings = resolve(style_bank.PRESETS, "lite", **shared, output=str(folder), resolution=64, depth=3, **changes)
    run = Run(settings)
    run.fit(style_bank.StyleBankTrainer(run, settings), stop)
    return folder


@pytest.fixture(scope="module")
def bank(tmp_path_factory, shared):
    return train_bank(tmp_path_factory.mktemp("bank"), shared, steps=20, bank_size=2)


@pytest.fixture(scope="module")
def make_trainer(shared, bank, faces_folder):
    def make(preset, **changes):
        small = {"photos": [faces_folder], "bank": str(bank), "widths": [8, 8], "depth": 1, "batch": 1, "steps": 1}
        settings = resolve(drawing_recipes.PRESETS, preset, **shared | small | changes)
        return drawing.DrawingTrainer(Run(settings), settings)

    return make


@pytest.fixture(scope="module")
def model(tmp_path_factory, make_trainer, tiny_base):
    folder = tmp_path_factory.mktemp("model")
    trainer = make_trainer("lite", base=tiny_base, output=str(folder))
    trainer.run.fit(trainer)
    return folder


@pytest.fixture(scope="module")
def pipe(model):
    return DrawingPipeline.from_pretrained(model)


def test_the_bank_separates_thin_strokes_from_thick_and_writes_its_figures(bank, pipe, drawings):
    entries = [int(pipe.encode_reference(drawings / f"{index}.png").argmax()) for index in range(6)]
    assert entries in ([0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0])
    assert Image.open(bank / "tsne.png").size == (720, 600)
    assert [int(pipe.encode_reference(bank / f"centres/{entry}.png").argmax()) for entry in range(2)] == [0, 1]


def test_without_a_projection_the_backbone_itself_is_trained(tmp_path, shared, bank):
    tuned = StyleBank.from_pretrained(train_bank(tmp_path, shared, steps=1, bank_size=2, feature_size=0))
    assert not tuned.layers[0].weight.equal(StyleBank.from_pretrained(bank).layers[0].weight)


@pytest.mark.parametrize("feature_size", [12, 0])
def test_a_resumed_bank_ends_as_an_unbroken_one(tmp_path, shared, feature_size):
    def train(name, **changes):
        folder = train_bank(tmp_path / name, shared, steps=2, bank_size=2, feature_size=feature_size, **changes)
        return StyleBank.from_pretrained(folder).fingerprint()

    assert train("a", stop=lambda now: True) != train("b") == train("a", resume=True)


@pytest.mark.parametrize("preset", ["lite", "paper"])
def test_a_resumed_generator_ends_as_an_unbroken_one(make_trainer, tiny_base, tmp_path, monkeypatch, preset):
    def train(name, stop=None, **changes):
        trainer = make_trainer(preset, output=str(tmp_path / name), steps=2, **size, **changes)
        trainer.run.fit(trainer, stop)
        return DrawingPipeline.from_pretrained(tmp_path / name).generator.fingerprint()

    monkeypatch.setattr(drawing.DrawingTrainer, "preview", lambda self: Image.new("RGB", (4, 4)))
    size = {"base": tiny_base} if preset == "lite" else {"resolution": 64}
    assert train("a", lambda now: True) != train("b") == train("a", resume=True)


def test_a_pen_learns_the_width_of_strokes_and_is_saved_with_the_model(model, drawings, tmp_path):
    options = {"drawings": [str(drawings)], "aligned": True, "progress": False, "model": str(model), "steps": 150}
    with pytest.raises(CtlganError, match="--resolution 64"):
        pen.PenTrainer(Run(wrong := resolve(pen.PRESETS, "default", **options)), wrong)
    run = Run(settings := resolve(pen.PRESETS, "default", **options, resolution=64, batch=16, output=str(tmp_path)))
    run.fit(pen.PenTrainer(run, settings))
    pipe = DrawingPipeline.from_pretrained(tmp_path)
    thin, thick = (pipe.generator.pen.marks(pipe.encode_reference(drawings / f"{index}.png")) for index in (0, 5))
    assert thin.width < thick.width and thin.solid < thick.solid
    assert "| steps | 1 |" in (tmp_path / "generator/README.md").read_text()


def test_a_bank_larger_than_the_set_is_refused(tmp_path, shared):
    with pytest.raises(CtlganError, match="--bank-size 10"):
        train_bank(tmp_path, shared)


@pytest.mark.parametrize(("changes", "code_size"), [({}, 2), ({"use_bank": False}, 12), ({"grey": False}, 2)])
def test_the_papers_losses_reach_every_network(make_trainer, changes, code_size):
    trainer = make_trainer("paper", resolution=64, **changes)
    trainer.start(0)
    terms = trainer.losses(Progress(1, 0, 0.5))
    assert {"adversarial", "local", "style", "relaxed", "truncation", "strict", "photo"} <= set(terms)
    assert "matching" not in terms and trainer.generator.config.code_size == code_size
    sum(terms.values()).backward()
    assert all(p.grad is not None and p.grad.isfinite().all() for group in trainer.groups() for p in group["params"])


def test_the_relaxed_cycle_hands_its_weight_to_truncation(make_trainer, monkeypatch):
    for name in ("relaxed_cycle_loss", "strict_cycle_loss"):
        monkeypatch.setattr(drawing.paper, name, lambda *_: torch.ones(()))
    trainer = make_trainer("paper", resolution=64)
    trainer.start(0)
    for done, weights in ((0, [5, 0, 5]), (1, [0.5, 4.5, 5])):
        terms = trainer.losses(Progress(0, 0, done))
        assert [terms.get(name, 0) for name in ("relaxed", "truncation", "strict")] == weights


def test_each_phase_puts_its_own_recipe_on_its_card(bank, model):
    for card, steps in ((bank, 20), (model / "bank", 20), (model / "generator", 1)):
        assert f"| steps | {steps} |" in (card / "README.md").read_text()


def test_a_drawing_is_grey_repeatable_and_follows_the_reference(pipe, astronaut, drawings):
    thin, again, thick = (pipe(astronaut, reference=drawings / f"{index}.png") for index in (0, 0, 5))
    pixels = np.asarray(thin.images[0])
    assert pixels.shape == (1024, 1024, 3) and (pixels == pixels[..., :1]).all()
    assert thin.images == again.images != thick.images
    assert thin.sources == [0] and thin.code == pipe.encode_reference(drawings / "0.png").tolist()


def test_a_blend_lies_between_its_codes(pipe):
    first, second = pipe.encode_reference(0), pipe.encode_reference(1)
    assert float(first[0]) == pytest.approx(1)
    assert torch.allclose(pipe.encode_reference(0, second, 0.25), 0.75 * first + 0.25 * second)


def test_bad_input_is_named(pipe, astronaut):
    blank = Image.new("RGB", (99, 99), "beige")
    for error, message, photo, options in [
        (PictureError, "blank", astronaut, {"reference": blank}),
        (NoFaceError, "no face", blank, {}),
        (CtlganError, "from 0 to 1, not 2", astronaut, {"reference": 2}),
        (CtlganError, "blend must", astronaut, {"blend_with": 1, "blend": 1.5}),
        (CtlganError, "2 finite numbers", astronaut, {"reference": torch.zeros(3)}),
    ]:
        with pytest.raises(error, match=message):
            pipe(photo, **options)


def test_a_saved_pipeline_draws_the_same(pipe, astronaut, tmp_path):
    pipe.save_pretrained(tmp_path)
    assert json.loads((tmp_path / "model_index.json").read_text())["bank"] == ["ctlgan_hub", "StyleBank"]
    assert DrawingPipeline.from_pretrained(tmp_path)(astronaut, 1).images == pipe(astronaut, 1).images


def test_parts_that_were_not_trained_together_are_refused(pipe, model, tmp_path):
    with pytest.raises(ModelError, match="trained with bank"):
        DrawingPipeline(StyleBank(depth=1, bank_size=2), pipe.generator)
    shutil.copytree(model, tmp_path / "copy", ignore=shutil.ignore_patterns("encoder"))
    with pytest.raises(ModelError, match="trained with encoder"):
        DrawingPipeline.from_pretrained(tmp_path / "copy")


@pytest.mark.parametrize(("options", "name"), [([], "0.png"), (["--svg", "--blend-entry", "1"], "0.svg")])
def test_the_command_writes_a_file_for_the_photo(model, faces_folder, drawings, tmp_path, options, name):
    parser = argparse.ArgumentParser()
    draw.add_arguments(parser)
    common = [f"{faces_folder}/0.png", "--aligned", "--reference", str(drawings / "0.png"), "--model", str(model)]
    draw.run(parser.parse_args([*common, "-o", str(tmp_path), *options]))
    assert [file.name for file in tmp_path.iterdir()] == [name]


def test_the_built_in_model_draws_solid_and_fine_entries_differently_on_clean_paper(astronaut):
    pipe = DrawingPipeline.from_pretrained()
    solid, fine = (
        np.asarray(pipe(astronaut, entry, frame="face", size=256).images[0].convert("L")) for entry in (6, 9)
    )
    assert (solid < 30).mean() > 0.2 > 4 * (fine < 30).mean()
    assert min(x[170:190, :20].mean() for x in (solid, fine)) > 245
