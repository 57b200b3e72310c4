"""Shapes and caricatures, through the pipeline."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ctlgan_hub import CtlganError, Look, PortraitPipeline, adapt, load_style
from ctlgan_hub.cli import main
from ctlgan_hub.faces.landmarks import find_points
from ctlgan_hub.faces.proportions import PROPORTIONS, measure
from ctlgan_hub.faces.shapes import PARTS
from ctlgan_hub.metrics.shape import shape_moved
from ctlgan_hub.pictures.geometry import resize
from ctlgan_hub.pictures.tensors import from_bytes, to_tensor
from ctlgan_hub.pipelines.reshaping import Reshaping, reshaped_views
from tests.support import ROOT
from tests.support.landmarks import DOLL, changes, with_shape

CPU, EYE_WIDTH = torch.device("cpu"), PROPORTIONS.index("eye_width")


def shaped(pipeline, **facts):
    style = copy.deepcopy(pipeline.decoder)
    style.facts = {**style.facts, **facts}
    return PortraitPipeline.from_style(style, "cpu")


@pytest.fixture(scope="module")
def doll(sketch):
    return shaped(sketch, shape=DOLL)


@pytest.fixture(scope="module")
def pair(astronaut, hopper):
    """Two faces, so close that each head's view shows some of the other."""
    photo = Image.new("RGB", (300, 260))
    photo.paste(astronaut.crop((150, 0, 300, 260)))
    photo.paste(hopper.resize((290, 340)).crop((72, 0, 222, 260)), (150, 0))
    return photo


def eye_widths(pipeline, picture):
    faces = [from_bytes(view.face) for view in pipeline.prepare(picture, frame="photo").views[0][1:]]
    return measure(find_points(torch.cat(faces))[0])[:, EYE_WIDTH]


def pixels(pipeline, photo, **controls):
    return np.asarray(pipeline(photo, **{"size": 128} | controls).images[0], dtype=int)


@pytest.mark.parametrize("frame", ["face", "portrait", "photo"])
def test_eyes_grow_in_every_frame_even_on_a_tilted_head(sketch, doll, hopper, frame):
    photo = hopper.rotate(20, Image.Resampling.BICUBIC)
    plain, large = (x(photo, frame=frame, size=400, keep_colours=True).images[0] for x in (sketch, doll))
    assert eye_widths(sketch, large) - eye_widths(sketch, plain) > 0.15


def test_the_shape_comes_before_the_strokes(sketch, doll, faces_folder):
    face = Image.open(f"{faces_folder}/1.png")
    wanted = pixels(sketch, with_shape(face, DOLL), aligned=True, size=256)
    assert (pixels(doll, face, aligned=True, size=256) == wanted).all()


def test_one_call_paints_what_the_three_steps_do(doll, hopper):
    [[stepwise]] = doll.render(doll.encode([doll.prepare(hopper, size=128)]), Look(exaggerate=1))
    assert (np.asarray(stepwise) == pixels(doll, hopper, exaggerate=1)).all()


def test_no_shape_and_no_strength_leave_the_face_alone(sketch, doll, hopper):
    assert (pixels(doll, hopper, shape=0) == pixels(sketch, hopper)).all()
    assert (pixels(doll, hopper, strength=0, exaggerate=2) == pixels(sketch, hopper, strength=0)).all()


def test_a_picture_with_no_face_is_left_alone(sketch, doll):
    sky = Image.radial_gradient("L").convert("RGB")
    for controls in ({"frame": "photo"}, {"aligned": True}):
        assert (pixels(doll, sky, exaggerate=2, **controls) == pixels(sketch, sky, **controls)).all()


def test_the_heads_of_a_whole_photo_move_with_it(sketch, pair):
    views = sketch.prepare(pair, frame="photo").views[0]
    whole, *heads = reshaped_views(views, Reshaping(changes(DOLL), 1), 1, CPU)
    assert len(heads) == 2

    def distance(picture, head):
        (left, top), (width, height) = head.corner, head.size
        window = resize(from_bytes(picture.pixels), whole.size)[:, :, top : top + height, left : left + width]
        return (window - resize(from_bytes(head.pixels), head.size)).abs().mean()

    for head in heads:
        assert distance(whole, head) < 0.3 * distance(views[0], head)


@given(seed=st.integers(0, 2**31), exaggerate=st.floats(0, 2))
def test_any_shape_keeps_the_frames_edge_in_place(sketch, faces_folder, seed, exaggerate):
    [view] = sketch.prepare(f"{faces_folder}/0.png", aligned=True, size=256).views[0]
    wanted = Reshaping(np.random.default_rng(seed).normal(0, 0.6, len(PARTS)).tolist(), exaggerate)
    [moved] = reshaped_views([view], wanted, 1, CPU)
    difference = (moved.pixels.float() - view.pixels).abs()[0]
    assert difference.mean() > 1 and difference[[0, -1], [0, -1]].max() < 30


def test_exaggerate_follows_the_style_unless_it_is_given(sketch, hopper):
    caricature = shaped(sketch, exaggerate=1.5)
    assert (pixels(caricature, hopper) == pixels(sketch, hopper, exaggerate=1.5)).all()
    assert (pixels(caricature, hopper, exaggerate=0) == pixels(sketch, hopper)).all()
    assert np.abs(pixels(caricature, hopper) - pixels(sketch, hopper)).mean() > 2
    with pytest.raises(CtlganError, match="exaggerate must be from 0 to 2"):
        sketch(hopper, exaggerate=3)


def test_a_blend_shares_out_shapes_and_caricature(sketch, doll):
    wanted = Look(shape=2, blend_with=shaped(sketch, exaggerate=9).decoder, blend=0.75).reshaping(doll.decoder)
    assert wanted.changes == pytest.approx([x / 2 for x in changes(DOLL)]) and wanted.exaggerate == 1.5
    assert Look().reshaping(shaped(sketch, shape="round", exaggerate=float("nan")).decoder) is None


def test_the_command_exaggerates(sketch, tmp_path):
    photo = ROOT / "space/examples/astronaut.jpg"
    main(["stylize", str(photo), "--size", "128", "--exaggerate", "1.5", "--device", "cpu", "-o", str(tmp_path)])
    assert (np.asarray(Image.open(tmp_path / "astronaut.png")) == pixels(sketch, photo, exaggerate=1.5)).all()


def test_adapt_learns_a_shape_says_so_and_saves_it(sketch, astronaut, hopper, vgg_file, tmp_path, capsys):
    first, second = (sketch(x, frame="face", size=256, strength=0).images[0] for x in (hopper, astronaut))
    with_shape(first, DOLL).save(artwork := tmp_path / "doll.png")
    flags = ["--aligned", "--steps", "1", "--vgg", vgg_file, "--no-progress"]
    main(["adapt", "--exemplars", str(artwork), "--output", str(tmp_path / "style"), *flags])
    assert "Face shape: eye height +" in capsys.readouterr().err
    portrait = with_shape(second, load_style(tmp_path / "style").facts["shape"])
    assert shape_moved(*(to_tensor([x]) for x in (second, portrait, Image.open(artwork))))["eyes_moved"] > 0.6
    assert "shape" not in adapt(artwork, aligned=True, steps=1, vgg=vgg_file, progress=False, warp=False).facts


@pytest.mark.parametrize("name", ["cartoon", "modigliani"])
def test_a_built_in_style_changes_the_face_unless_told_not_to(astronaut, name):
    pipeline = PortraitPipeline.from_style(name, "cpu")
    shaped, plain = (np.asarray(pipeline(astronaut, frame="face", size=256, shape=x).images[0], int) for x in (1, 0))
    assert np.abs(shaped - plain)[96:208, 80:176].mean() > 3


def test_caricature_is_sketch_exaggerated(astronaut, sketch):
    [caricature] = PortraitPipeline.from_style("caricature", "cpu")(astronaut, size=256).images
    assert caricature == sketch(astronaut, size=256, exaggerate=1.5).images[0] != sketch(astronaut, size=256).images[0]
