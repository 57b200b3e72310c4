"""What is cut from a photo, at what size, and on what background."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageEnhance

from ctlgan_hub import (
    CtlganError,
    DrawingPipeline,
    Framing,
    Look,
    NoFaceError,
    PortraitPipeline,
    find_faces,
)
from ctlgan_hub.cli import main
from ctlgan_hub.devices import full_precision
from ctlgan_hub.pipelines import tiles
from ctlgan_hub.pipelines.medium import has_grain, inkiness
from ctlgan_hub.pipelines.painting import paint_view
from ctlgan_hub.pipelines.views import photo_views
from tests.support.first_styles import first_style


def pixels(image):
    return np.asarray(image, dtype=float)


@pytest.fixture(scope="module")
def portrait(sketch, hopper):
    return sketch(hopper).images[0]


@pytest.fixture(scope="module")
def with_passer_by(astronaut, hopper):
    group = Image.new("RGB", (800, 600), "grey")
    group.paste(hopper, (0, 0))
    group.paste(astronaut.resize((230, 230)), (540, 100))
    return group


def test_the_default_is_a_sharp_portrait_with_no_line_at_its_edge(sketch, hopper, portrait):
    small = sketch(hopper, size=256).images[0].resize((1024, 1024), Image.Resampling.LANCZOS)
    ours, enlarged = (np.abs(np.diff(pixels(x)[..., 0])).mean() for x in (portrait, small))
    assert portrait.size == (1024, 1024) and ours > 1.5 * enlarged
    top = pixels(portrait)[:24, :200].mean((1, 2))
    assert np.ptp(top) < 6


def test_a_print_looks_like_its_preview(sketch, hopper):
    preview, large = (sketch(hopper, aspect="210:297", size=x).images[0] for x in (877, 1754))
    assert (preview.size, large.size) == ((620, 877), (1240, 1754))
    assert np.abs(pixels(large.resize((155, 219))) - pixels(preview.resize((155, 219)))).mean() < 3


def test_tiles_leave_no_seams(sketch, hopper, monkeypatch):
    with full_precision():
        encoded, look = sketch.encode([sketch.prepare(hopper, size=900)]), Look(strength=0.7, background="tan")
        monkeypatch.setattr(tiles, "TILE", 2**24)
        whole = sketch.render(encoded, look)[0][0]
        monkeypatch.setattr(tiles, "TILE", 2**13)
        assert np.abs(pixels(sketch.render(encoded, look)[0][0]) - pixels(whole)).max() <= 1


@given(width=st.integers(1, 40), height=st.integers(1, 40), scale=st.floats(0.3, 9))
def test_a_painting_is_enlarged_to_any_size_and_flat_paint_stays_flat(width, height, scale):
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    grey = tiles.enlarged(torch.full((1, 1, height, width), 0.5), size)
    assert grey.shape[:1:-1] == size and (grey - 0.5).abs().max() < 0.02


@pytest.mark.parametrize(("own", "expected"), [((333, 390), (333, 390)), ((6000, 300), (4096, 205)), ((1, 9), (1, 9))])
def test_a_whole_photo_keeps_its_size_up_to_the_limit(sketch, own, expected):
    [view] = photo_views(Image.new("RGB", own), [], Framing("photo"), sketch.decoder.traits)
    assert view.size == expected and max(view.passes[-1]) <= 3072


def test_a_whole_photo_is_all_in_the_style_and_is_never_turned(sketch, hopper):
    [picture] = sketch(hopper.rotate(90, expand=True), frame="photo", size=300).images
    assert picture.size == (300, 256) and np.ptp(pixels(picture), axis=2).max() <= 2


def test_a_turned_photo_gives_the_same_portrait(sketch, hopper, portrait):
    [turned] = sketch(hopper.rotate(90, expand=True), size=64).images
    assert np.abs(pixels(turned) - pixels(portrait.resize((64, 64)))).mean() < 15


def test_only_the_photo_frame_paints_a_picture_with_no_face(sketch, astronaut):
    shuttle = astronaut.crop((340, 0, 512, 300))
    with pytest.raises(NoFaceError, match=r"no face.*--frame photo.*--aligned"):
        sketch(shuttle)
    result = sketch(shuttle, frame="photo")
    assert (result.images[0].size, result.faces) == (shuttle.size, [None])
    with pytest.raises(NoFaceError, match="no person"):
        sketch(shuttle, frame="photo", background="white")


def test_a_passer_by_gets_no_portrait_unless_asked_for(sketch, with_passer_by, caplog):
    assert [x.number for x in sketch.prepare(with_passer_by, size=64).faces] == [1]
    assert "face 2 is taken for a passer-by" in caplog.text
    for options in ({"face": "all"}, {"frame": "face"}):
        assert [x.number for x in sketch.prepare(with_passer_by, size=64, **options).faces] == [1, 2]
    [face] = sketch(with_passer_by, size=64, face=2).faces
    assert face.number == 2 and face.box[0] < 641 < face.box[2] and face.box[1] < 152 < face.box[3]
    with pytest.raises(NoFaceError, match="no face 3: found 2"):
        sketch(with_passer_by, face=3)


def test_the_command_names_a_chosen_face_by_its_number(with_passer_by, tmp_path):
    with_passer_by.save(tmp_path / "us.jpg")
    shared = ["stylize", str(tmp_path / "us.jpg"), "-o", str(tmp_path / "out"), "--size", "64"]
    main(shared)
    main([*shared, "--face", "2", "--aspect", "3:4", "--background", "transparent", "--keep-tone", "0.5"])
    written = {x.name: (Image.open(x).size, Image.open(x).mode) for x in (tmp_path / "out").iterdir()}
    assert written == {"us.png": ((64, 64), "RGB"), "us.face2.png": ((48, 64), "RGBA")}


def test_a_background_is_transparent_or_one_colour(sketch, astronaut):
    encoded = sketch.encode([sketch.prepare(astronaut, size=300)])
    painted, clear, red = (
        pixels(sketch.render(encoded, Look(background=x))[0][0]) for x in (None, "transparent", "#f00")
    )
    alpha = clear[..., 3:] / 255
    assert alpha[:40, :40].max() == 0 and alpha[70:280, 130:170].min() == 1
    assert np.abs(red - (alpha * painted + (1 - alpha) * [255, 0, 0])).max() <= 1.5


def test_a_line_style_draws_nothing_of_a_busy_background(astronaut):
    busy, draws = astronaut.copy(), np.random.default_rng(0)
    for x, y in draws.integers((60, 0), (135, 130), (120, 2)).tolist():
        ImageDraw.Draw(busy).ellipse((x, y, x + 9, y + 5), tuple(draws.integers((0, 40, 0), (90, 200, 70)).tolist()))
    [portrait] = PortraitPipeline.from_style("woodcut")(busy, size=256).images
    assert (pixels(portrait)[:90, :40] < 128).mean() < 0.01


def test_a_close_up_fills_its_frame(sketch, hopper):
    close = hopper.crop((195, 160, 335, 300)).resize((600, 600))
    drawing = DrawingPipeline.from_pretrained().prepare(close)[0]
    for seen in (drawing, *(sketch(close, frame=x, size=256, strength=0).images[0] for x in ("portrait", "face"))):
        assert np.abs(pixels(seen.resize((32, 32))) - pixels(close.resize((32, 32)))).mean() < 15


@pytest.mark.parametrize("frame", ["portrait", "face", "photo"])
def test_a_dark_photo_is_no_silhouette(hopper, frame):
    pipe, dark = PortraitPipeline.from_style("woodcut"), ImageEnhance.Brightness(hopper).enhance(0.12)
    lit, dim = ((pixels(pipe(x, frame=frame, size=128).images[0])[40:70, 45:70] < 128).mean() for x in (hopper, dark))
    assert dim < lit + 0.15


def test_styles_with_and_without_a_finish_blend_in_a_print(hopper):
    [picture] = PortraitPipeline.from_style("cartoon")(hopper, blend_with=first_style("renoir"), size=1300).images
    assert picture.size == (1300, 1300)


def test_one_dim_face_does_not_brighten_a_whole_photo(hopper):
    wide, pipe = Image.new("RGB", (900, 600), (70, 110, 150)), PortraitPipeline.from_style("renoir")
    skies = []
    for brightness in (1, 0.2):
        wide.paste(ImageEnhance.Brightness(hopper).enhance(brightness))
        skies.append(pixels(pipe(wide, frame="photo", size=90).images[0])[:, 60:].mean())
    assert abs(skies[0] - skies[1]) < 5


def test_a_whole_photos_cut_out_keeps_a_small_head(sketch, with_passer_by):
    alpha = pixels(sketch(with_passer_by, frame="photo", background="transparent").images[0])[..., 3]
    assert alpha[138:168, 630:652].min() > 250 and alpha[450:, 600:].max() == 0


def test_faces_are_found_in_any_kind_of_picture(sketch, hopper):
    assert find_faces(hopper.convert("RGBA")) == find_faces(np.asarray(hopper)) != []
    assert sketch.prepare(hopper, find_faces(hopper, aligned=True), size=64).views[0][0].frame == "face"


def test_given_faces_are_not_looked_for_again(sketch, with_passer_by):
    second = find_faces(with_passer_by)[1:]
    assert sketch.prepare(with_passer_by, second, size=64).faces == second


@pytest.mark.parametrize(
    "bad",
    [
        {"size": 8193},
        {"size": 512.5},
        {"aspect": "4"},
        {"aspect": "1:0"},
        {"aspect": "9:1"},
        {"aspect": "3:4", "frame": "face"},
        {"face": 0},
        {"face": 1, "frame": "photo"},
        {"frame": "head"},
        {"background": "blurple"},
        {"keep_tone": 1.1},
        {"strength": float("nan")},
        {"blend": -1},
    ],
)
def test_a_bad_control_is_named_before_any_photo_is_read(sketch, bad):
    with pytest.raises(CtlganError, match=f"^{next(iter(bad))}"):
        sketch("missing.jpg", **bad)


@pytest.mark.parametrize(("style", "ink", "grain"), [("woodcut", 1, False), ("cartoon", 0, False), ("renoir", 0, True)])
def test_the_medium_is_read_from_the_painting(sketch, astronaut, style, ink, grain):
    [[[code]]] = (x.codes for x in sketch.encode([sketch.prepare(astronaut, size=256)]))
    with torch.no_grad():
        painting = paint_view(code, first_style(style), 0, 1)
    assert (inkiness(painting, code.masks), has_grain(painting, code.masks)) == (ink, grain)
