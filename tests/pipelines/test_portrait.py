import numpy as np
import pytest
from PIL import Image

from ctlgan_hub import DrawingPipeline, Look, PictureError, PortraitPipeline, load_style
from ctlgan_hub.metrics.sitter import face_embeddings

SMALL = {"frame": "face", "size": 256}


def pixels(image):
    return np.asarray(image, dtype=float)


@pytest.fixture(scope="module")
def encoded(sketch, astronaut):
    return sketch.encode([sketch.prepare(astronaut, size=256)])


def test_the_sketch_is_pencil_on_paper_and_recognisably_her(sketch, astronaut, hopper):
    crops = sketch([astronaut, hopper], strength=0, **SMALL).images
    result = sketch([astronaut, hopper], frame="face")
    drawing = pixels(result.images[0])
    assert (result.sources, drawing.shape) == ([0, 1], (1024, 1024, 3))
    assert np.ptp(drawing, axis=2).max() <= 2
    assert np.median(drawing) > 150 and np.percentile(drawing, 1) < 90
    own, other = np.linalg.norm(face_embeddings(crops) - face_embeddings([result.images[0].reduce(4)]), axis=1)
    assert own < 0.6 < other


def test_two_faces_give_two_portraits_or_one_picture(sketch, astronaut):
    pair = Image.new("RGB", (1024, 512))
    pair.paste(astronaut, (0, 0))
    pair.paste(astronaut, (512, 0))
    assert sketch(pair, size=64).sources == [0, 0]
    assert sketch(pair, size=64, frame="photo").sources == [0]


def test_a_batch_can_pass_over_bad_photos_and_says_which(sketch, astronaut):
    photos = [b"not a picture", astronaut, Image.new("RGB", (99, 99))]
    for result in (sketch(photos, size=64, skip_bad=True), DrawingPipeline.from_pretrained()(photos, skip_bad=True)):
        assert result.sources == [1] and list(result.skipped) == [0, 2]
        assert "not a picture" in result.skipped[0] and "no face" in result.skipped[2]
    with pytest.raises(PictureError):
        sketch(photos)


def test_strength_runs_from_the_photo_to_the_style(sketch, astronaut, encoded):
    photo, half, full = (pixels(sketch.render(encoded, Look(strength=x))[0][0]) for x in (0, 0.5, 1))
    assert np.abs(half - (photo + full) / 2).mean() <= 1
    np.testing.assert_array_equal(pixels(sketch(astronaut, strength=0, frame="photo").images[0]), pixels(astronaut))


def test_a_whole_photo_at_strength_0_paints_nothing(sketch, astronaut):
    calls = []
    with sketch.decoder.register_forward_hook(lambda *_: calls.append(1)):
        sketch(astronaut.resize((64, 64)), aligned=True, strength=0, frame="photo")
    assert not calls


def test_keeping_colours_keeps_the_drawing_and_brings_back_the_hue(sketch, astronaut):
    plain, coloured = (sketch(astronaut, keep_colours=x, **SMALL).images[0] for x in (False, True))
    assert np.abs(pixels(plain.convert("L")) - pixels(coloured.convert("L"))).max() <= 2
    red, _, blue = pixels(coloured)[140:170, 80:110].mean((0, 1))
    assert red > blue + 15


def test_a_blend_runs_from_one_style_to_the_other(sketch, encoded):
    other = PortraitPipeline.from_style("van-gogh", device="cpu")
    ends = [sketch.render(encoded, Look(blend_with=other.decoder, blend=x))[0][0] for x in (0, 0.5, 1)]
    assert (ends[0], ends[2]) == (sketch.render(encoded)[0][0], other.render(encoded)[0][0])
    assert np.abs(pixels(ends[1]) - (pixels(ends[0]) + pixels(ends[2])) / 2).mean() <= 1


def test_the_seed_alone_decides_the_grain(sketch, encoded):
    first, again, other = (sketch.render(encoded, Look(seed=x))[0][0] for x in (1, 1, 2))
    assert first == again != other


@pytest.fixture(scope="module")
def shifting():
    decoder = load_style("sketch")
    decoder.adapter.warp.zero_()[:, 0] = 16 / 256
    return PortraitPipeline.from_style(decoder)


def test_shape_scales_the_warp(shifting, astronaut):
    encoded = shifting.encode([shifting.prepare(astronaut, **SMALL)])
    still, moved = (pixels(shifting.render(encoded, Look(shape=x))[0][0]) for x in (0, 0.5))
    assert np.abs(moved[:, :-4] - still[:, 4:]).max() <= 1


def test_in_a_portrait_a_shape_moves_the_face_and_leaves_the_frames_edge(shifting, encoded):
    still, moved = (pixels(shifting.render(encoded, Look(shape=x))[0][0]) for x in (0, 1))
    errors = [np.abs(moved[90:150, 100:150] - still[90:150, 100 + x : 150 + x]).mean() for x in range(10)]
    assert np.argmin(errors) == 5 and np.abs(moved - still)[:, :8].max() <= 1


def test_a_black_and_white_photo_gets_warm_skin(astronaut):
    portrait = PortraitPipeline.from_style("cartoon")(astronaut.convert("L"), **SMALL).images[0]
    red, _, blue = pixels(portrait)[140:170, 85:170].T
    assert (red - blue).mean() > 3
