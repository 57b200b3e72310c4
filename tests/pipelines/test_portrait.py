import numpy as np
import pytest
from PIL import Image

from ctlgan_hub import CtlganError, Look, NoFaceError, PortraitPipeline, load_style
from ctlgan_hub.metrics.sitter import face_embeddings


def pixels(image):
    return np.asarray(image, dtype=float)


def test_the_sketch_is_pencil_on_paper_and_recognisably_her(sketch, astronaut, hopper):
    crops = [sketch.prepare(photo).faces[0].crop for photo in (astronaut, hopper)]
    result = sketch([astronaut, hopper])
    drawing = pixels(result.images[0])
    assert (result.sources, drawing.shape) == ([0, 1], (256, 256, 3))
    assert np.ptp(drawing, axis=2).max() <= 2
    assert np.median(drawing) > 150 and np.percentile(drawing, 1) < 90
    own, other = np.linalg.norm(face_embeddings(crops) - face_embeddings(result.images[:1]), axis=1)
    assert own < 0.6 < other


@pytest.mark.parametrize("frame", ["face", "photo"])
def test_no_face_is_an_error_that_names_the_way_out(sketch, astronaut, frame):
    shuttle = astronaut.crop((340, 0, 512, 300))
    with pytest.raises(NoFaceError, match=r"no face.*--aligned"):
        sketch(shuttle, frame=frame)
    assert len(sketch(shuttle, frame=frame, aligned=True).images) == 1


@pytest.mark.parametrize(("size", "expected"), [((333, 390), (333, 390)), ((2048, 2400), (1311, 1536))])
def test_a_whole_photo_keeps_its_shape_and_is_all_in_the_style(sketch, hopper, size, expected):
    [picture] = sketch(hopper.resize(size), frame="photo").images
    assert picture.size == expected
    assert np.ptp(pixels(picture), axis=2).max() <= 2


def test_two_faces_give_two_portraits_or_one_picture(sketch, astronaut):
    pair = Image.new("RGB", (1024, 512))
    pair.paste(astronaut, (0, 0))
    pair.paste(astronaut, (512, 0))
    assert sketch(pair).sources == [0, 0]
    assert sketch(pair, frame="photo").sources == [0]


def test_strength_runs_from_the_photo_to_the_style(sketch, astronaut):
    photo, half, full = (pixels(sketch(astronaut, strength=x, shape=0).images[0]) for x in (0, 0.5, 1))
    np.testing.assert_array_equal(photo, pixels(sketch.prepare(astronaut).faces[0].crop))
    assert np.abs(half - (photo + full) / 2).max() <= 1
    np.testing.assert_array_equal(pixels(sketch(astronaut, strength=0, frame="photo").images[0]), pixels(astronaut))


def test_a_whole_photo_at_strength_0_paints_nothing(sketch, astronaut):
    calls = []
    with sketch.decoder.register_forward_hook(lambda *_: calls.append(1)):
        sketch(astronaut.resize((64, 64)), aligned=True, strength=0, frame="photo")
    assert not calls


def test_keeping_colours_keeps_the_drawing_and_brings_back_the_hue(sketch, astronaut):
    plain, coloured = (sketch(astronaut, keep_colours=x).images[0] for x in (False, True))
    assert np.abs(pixels(plain.convert("L")) - pixels(coloured.convert("L"))).max() <= 2
    red, _, blue = pixels(coloured)[140:170, 80:110].mean((0, 1))
    assert red > blue + 15


def test_a_blend_runs_from_one_style_to_the_other(sketch, astronaut):
    other = PortraitPipeline.from_style("van-gogh", device="cpu")(astronaut).images[0]
    ends = [sketch(astronaut, blend_with="van-gogh", blend=x).images[0] for x in (0, 0.5, 1)]
    assert (ends[0], ends[2]) == (sketch(astronaut).images[0], other)
    assert np.abs(pixels(ends[1]) - (pixels(ends[0]) + pixels(other)) / 2).max() <= 1


def test_the_seed_alone_decides_the_grain(sketch, astronaut):
    first, again, other = (sketch(astronaut, seed=x).images[0] for x in (1, 1, 2))
    assert first == again != other


def test_shape_scales_the_warp(astronaut):
    decoder = load_style("sketch")
    decoder.adapter.warp.zero_()[:, 0] = 16 / 256
    pipe = PortraitPipeline.from_style(decoder)
    encoded = pipe.encode([pipe.prepare(astronaut)])
    still, moved = (pixels(pipe.render(encoded, Look(shape=x))[0][0]) for x in (0, 0.5))
    assert np.abs(moved[:, :-4] - still[:, 4:]).max() <= 1


@pytest.mark.parametrize("bad", [{"strength": 1.5}, {"strength": float("nan")}, {"blend": -1}, {"frame": "head"}])
def test_a_bad_control_is_named(sketch, astronaut, bad):
    with pytest.raises(CtlganError, match=next(iter(bad))):
        sketch(astronaut, **bad)


def test_a_black_and_white_photo_gets_warm_skin(astronaut):
    red, _, blue = pixels(PortraitPipeline.from_style("cartoon")(astronaut.convert("L")).images[0])[140:170, 85:170].T
    assert (red - blue).mean() > 3
