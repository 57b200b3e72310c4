"""The paper's encoder: its models, its training and its evaluation."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from ctlgan_hub import Decoder, Encoder, PortraitPipeline, pretrained
from ctlgan_hub.convert.psp import encoder_from_psp
from ctlgan_hub.errors import CtlganError, ModelError
from ctlgan_hub.losses.inversion import identity_loss, path1_loss
from ctlgan_hub.metrics.base_report import evaluate_base
from ctlgan_hub.metrics.codes import gaussian_fit, plot_codes
from ctlgan_hub.models.ctlgan.discriminator import Discriminator
from ctlgan_hub.models.ctlgan.irse import IrSe
from ctlgan_hub.models.ctlgan.sub_encoders import MIXERS
from ctlgan_hub.trainers.encoder.lite import LiteEncoderTrainer
from ctlgan_hub.trainers.encoder.paper import PaperEncoderTrainer
from ctlgan_hub.trainers.encoder.recipes import PRESETS
from ctlgan_hub.trainers.encoder.start import read_arcface
from ctlgan_hub.trainers.harness import Progress, Run
from tests.support.checkpoints import SMALL
from tests.support.training import run_script


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def converted_base(folder, resolution=256, encoder=False):
    """As `ctlgan convert` leaves one: RGB from 4 px up, and perhaps pSp's encoder."""
    blocks = resolution.bit_length() - 2
    decoder = Decoder(resolution, (16,) * 4 + (4,) * (blocks - 4), latent_size=16, mapping_depth=1, first_rgb=4)
    decoder.save_pretrained(folder / "decoder")
    if encoder:
        Encoder.paper("psp", 2 * blocks, 16, **SMALL).save_pretrained(folder / "encoder")
    return str(folder)


@pytest.fixture
def settings(tmp_path, faces_folder, vgg_file, arcface_file):
    inputs = {"faces": (faces_folder,), "vgg": vgg_file, "arcface": arcface_file}
    folders = {"base": converted_base(tmp_path / "base"), "output": str(tmp_path / "run")}
    return replace(PRESETS["paper"], steps=2, batch=1, dual_from=0.5, depth=1, progress=False, **inputs, **folders)


def train(settings, on_step=None):
    run = Run(settings)
    run.fit(PaperEncoderTrainer(run, settings), on_step)
    return Encoder.from_pretrained(Path(settings.output, "encoder"))


def started(settings):
    trainer = PaperEncoderTrainer(Run(settings), settings)
    trainer.start(0)
    return trainer


def test_the_built_in_encoder_keeps_its_fingerprint():
    encoder = Encoder.from_pretrained(pretrained.BASE / "encoder")
    assert encoder.fingerprint() == "502070a120110c44"
    assert (encoder.has_structure, encoder.can_parse, encoder.config.space) == (True, True, "z")


def test_tensors_that_are_not_psps_are_refused():
    with pytest.raises(ModelError, match="not pSp's"):
        encoder_from_psp(IrSe(*SMALL.values()).state_dict(), None)


@pytest.mark.parametrize("architecture", MIXERS)
@torch.no_grad()
def test_each_variant_is_saved_and_opened(architecture, tmp_path):
    size = 24 if architecture == "transformer" else 0
    encoder = Encoder.paper(architecture, 14, 16, space="w", depth=2, structure_size=size, **SMALL).eval()
    encoder.save_pretrained(tmp_path)
    opened, picture = Encoder.from_pretrained(tmp_path), torch.randn(1, 3, 256, 256)

    latents, structure = opened(picture)

    torch.testing.assert_close((latents, structure), tuple(encoder(picture)))
    assert (latents.shape, opened.config.space, opened.has_structure) == ((1, 14, 16), "w", size > 0)
    assert structure.shape == (1, size, 32, 32) if size else structure is None


@pytest.mark.parametrize(("name", "mixes"), [("psp", 0), ("linear", 0), ("attention", 1), ("transformer", 1)])
def test_only_attention_lets_one_latent_read_another(name, mixes):
    tokens = torch.randn(1, 3, 16, requires_grad=True)
    MIXERS[name](3, 16, 2)(tokens)[:, 0].sum().backward()
    assert tokens.grad[:, 0].any() and tokens.grad[:, 1:].any() == mixes


def test_the_default_transformer_has_the_papers_size():
    with torch.device("meta"):
        mixer = Encoder.paper().sub_encoder.mixer
    matrices = [tuple(p.shape) for p in mixer.parameters() if p.ndim == 2]
    assert matrices == 6 * [(3 * 14 * 64, 512), (512, 14 * 64), (1024, 512), (512, 1024)]


def test_an_encoder_says_what_it_cannot_do():
    encoder = Encoder.paper("psp", 14, 16, **SMALL)
    with pytest.raises(ModelError, match="256 x 256 px pictures, not 512 x 384"):
        encoder(torch.zeros(1, 3, 384, 512))
    with pytest.raises(ModelError, match="no face parser"):
        encoder.parse(torch.zeros(1, 16, 32, 32))


def test_arcface_sees_only_its_crop_and_adds_a_tenth_of_its_distance(arcface_file):
    arcface, face = read_arcface(arcface_file), torch.randn(1, 3, 256, 256, requires_grad=True)
    arcface(face).sum().backward()
    rows, columns = face.grad[0].abs().sum(0).nonzero().T
    assert [int(x) for x in (rows.min(), rows.max(), columns.min(), columns.max())] == [35, 222, 32, 219]

    identity = identity_loss(torch.tensor([[2.0, 0], [1, 0]]), torch.tensor([[5.0, 0], [-3, 0]]))
    assert identity.tolist() == [0, 2]
    assert path1_loss(torch.zeros(2), torch.full((2,), 2.0), torch.ones(2), identity) == pytest.approx(4 + 0.8 + 0.1)


def test_an_arcface_file_that_holds_code_is_refused_and_not_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save(Touch(), tmp_path / "weights.pth")
    with pytest.raises(ModelError, match=r"weights\.pth would run"):
        read_arcface(str(tmp_path / "weights.pth"))
    assert not (tmp_path / "ran").exists()


def test_another_networks_weights_are_not_taken_for_arcface(tmp_path):
    torch.save(nn.Linear(2, 2).state_dict(), tmp_path / "other.pth")
    with pytest.raises(ModelError, match=r"other\.pth does not hold"):
        read_arcface(str(tmp_path / "other.pth"))


def test_the_script_names_a_missing_arcface_file_in_one_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=r"^error: .* pretrained_models/model_ir_se50\.pth are missing.*$"):
        run_script("train_encoder.py", "--preset", "paper", "--base", "base", "--output", "run")


def test_the_paper_preset_adds_path_2_after_170_000_of_240_000_steps():
    paper = PRESETS["paper"]
    stages = [Progress(step, 0, step / paper.steps) for step in (169_999, 170_000, 239_999)]
    assert [paper.sampled(x) for x in stages] == [0, 4, 4] and paper.steps == 240_000
    assert not any(replace(paper, dual_from=1).sampled(x) for x in stages)


def test_a_1024_px_base_gains_an_encoder_and_keeps_its_decoder_and_discriminator(settings, tmp_path):
    base = converted_base(tmp_path / "large", 1024)
    discriminator = Discriminator(1024, (4,) * 9)
    discriminator.save_pretrained(Path(base, "discriminator"))

    encoder = train(replace(settings, base=base))

    before, after = (Decoder.from_pretrained(Path(x, "decoder")) for x in (base, settings.output))
    assert (after.fingerprint(), after.config.encoder_fingerprint) == (before.fingerprint(), encoder.fingerprint())
    assert (encoder.config.architecture, encoder.config.latent_count) == ("transformer", 18)
    assert (
        Discriminator.from_pretrained(Path(settings.output, "discriminator")).fingerprint()
        == discriminator.fingerprint()
    )


@pytest.mark.parametrize("space", ["z", "w"])
def test_a_new_encoder_starts_from_arcface_and_all_of_it_learns(settings, space):
    trainer = started(replace(settings, space=space, learn=("latents", "structure")))
    encoder = trainer.encoder
    torch.testing.assert_close(encoder.backbone.stages.state_dict(), trainer.arcface.stages.state_dict())
    assert encoder.sub_encoder.average.any() == (space == "w")
    assert trainer.losses(Progress(0, 0, 0)).keys() == {"path1", "structure", "features"}

    terms = trainer.losses(Progress(1, 0, 0.5))
    sum(terms.values()).backward()

    assert "path2" in terms
    assert {p for p in trainer.parameters() if p.grad is not None} == set(encoder.parameters())
    assert set(trainer.groups()[0]["params"]) == set(encoder.parameters())


def test_a_resumed_run_ends_as_an_unbroken_one(settings, tmp_path):
    stopped = train(settings, lambda now: True).state_dict()
    resumed = train(replace(settings, resume=True)).state_dict()
    unbroken = train(replace(settings, output=str(tmp_path / "unbroken"))).state_dict()
    torch.testing.assert_close(resumed, unbroken, atol=0, rtol=0)
    assert not stopped["backbone.laterals.0.weight"].equal(resumed["backbone.laterals.0.weight"])


def test_a_structure_code_is_learned_beside_latents_that_stay_the_same(settings, tmp_path):
    base = converted_base(tmp_path / "psp", encoder=True)
    settings = replace(settings, base=base, architecture="keep", depth=6, learn=("structure",), dual_from=0)
    untrained, picture = started(settings).encoder.eval(), torch.randn(1, 3, 256, 256)

    latents, structure = train(settings)(picture)

    assert latents.equal(Encoder.from_pretrained(Path(base, "encoder"))(picture).z_plus)
    assert structure.shape == (1, 16, 32, 32) and not structure.equal(untrained(picture).structure)
    pipe = PortraitPipeline.from_style(settings.output, device="cpu")
    assert pipe(f"{settings.faces[0]}/0.png", aligned=True).images[0].size == (256, 256)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"architecture": "keep", "depth": 6}, "no encoder on pSp's pyramid to keep"),
        ({"architecture": "keep"}, "--depth does not apply"),
        ({"architecture": "resnet"}, "not 'resnet'"),
        ({"space": "s"}, "one of z, w"),
        ({"learn": ("structure",)}, "must --learn latents"),
        ({"learn": ("parsing",)}, "--learn takes"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, changes, message):
    with pytest.raises(CtlganError, match=message):
        started(replace(settings, **changes))


def test_fresh_replaces_only_the_lite_sub_encoder(tiny_base, faces_folder, vgg_file):
    settings = replace(PRESETS["lite"], base=tiny_base, faces=(faces_folder,), vgg=vgg_file, fresh=True, seed=1)
    before = Encoder.from_pretrained(Path(tiny_base, "encoder")).state_dict()
    after = LiteEncoderTrainer(Run(settings), settings).encoder.state_dict()
    assert {name.split(".")[0] for name in before if not before[name].equal(after[name])} == {"sub_encoder"}


def test_the_fit_tells_gaussian_codes_from_shifted_and_narrow_ones():
    z_plus = torch.randn(2000, 2, 64)
    assert gaussian_fit(z_plus) == pytest.approx({"offset": 0, "deviation": 1, "kl": 0, "cosine": 0}, abs=0.03)
    expected = {"offset": 0.5, "deviation": 0.5, "kl": np.log(2) - 0.25, "cosine": 0.5}
    assert gaussian_fit(0.5 * z_plus + 0.5) == pytest.approx(expected, abs=0.02)


def test_the_plot_names_its_groups():
    figure = plot_codes({"ours": torch.randn(5, 2, 4), "theirs": torch.randn(4, 2, 4)})
    assert [label.get_text() for label in figure.legends[0].get_texts()] == ["ours", "theirs"]
    assert [len(dots.get_offsets()) for dots in figure.axes[0].collections] == [5, 4]


def test_the_report_compares_encoders_with_no_structure_code_or_parser(tmp_path, faces_folder, vgg_file):
    first, second = (converted_base(tmp_path / name, 512, encoder=True) for name in "ab")

    figures, sheet = evaluate_base(first, faces_folder, None, None, 2, vgg_file, [second], tmp_path / "tsne.png")

    assert figures["compared"][second].keys() == {"z_plus_psnr", "z_plus_lpips", "codes"} < figures.keys()
    assert figures["codes"] != figures["compared"][second]["codes"] and "psnr" not in figures
    assert sheet.size == (2 * 256, 4 * 256) and Image.open(tmp_path / "tsne.png").format == "PNG"
    with pytest.raises(CtlganError, match="--masks"):
        evaluate_base(first, faces_folder, faces_folder, None, 2, vgg_file)


def test_the_report_names_w_plus_and_leaves_out_the_gaussian_fit(tmp_path, faces_folder, vgg_file):
    base = converted_base(tmp_path)
    Encoder.paper("linear", 14, 16, space="w", depth=1, structure_size=16, **SMALL).save_pretrained(
        tmp_path / "encoder"
    )
    figures, _ = evaluate_base(base, faces_folder, None, None, 2, vgg_file, plot=tmp_path / "tsne.png")
    assert figures.keys() == {"photos", "psnr", "lpips", "w_plus_psnr", "w_plus_lpips"}
