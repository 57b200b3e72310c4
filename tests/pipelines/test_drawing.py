"""A drawing's frame, size and paper, in Python and on the command line."""

import subprocess
import sys

import numpy as np
import pytest

from ctlgan_hub import CtlganError, DrawingPipeline, PortraitPipeline
from ctlgan_hub.cli import main
from tests.support import FIXTURES, ROOT

PHOTO = ROOT / "space/examples/astronaut.jpg"


@pytest.fixture(scope="module")
def pipe():
    return DrawingPipeline.from_pretrained()


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({}, (1024, 1024)),
        ({"size": 400, "aspect": "3:4"}, (300, 400)),
        ({"size": 16, "aspect": "3:1"}, (16, 5)),
        ({"size": 1500, "frame": "face"}, (1500, 1500)),
        ({"size": 99, "aligned": True}, (99, 99)),
    ],
)
def test_a_drawing_is_framed_as_a_portrait_is(pipe, options, size):
    [[ours]] = pipe.frame(PHOTO, **options).views
    [[theirs]] = PortraitPipeline.from_style("sketch").prepare(PHOTO, **options).views
    assert ours.pixels.equal(theirs.pixels)
    [drawing] = pipe(PHOTO, **options).images
    assert (drawing.size, drawing.mode) == (size, "RGB")


@pytest.mark.parametrize(("face", "numbers"), [(None, [1]), ("all", [1, 2]), (2, [2])])
def test_faces_are_chosen_by_number(pipe, street, face, numbers):
    result = pipe(street, size=64, face=face)
    assert [x.number for x in result.faces] == numbers and len(result.images) == len(numbers)


def test_the_background_is_the_paper(pipe):
    white, clear, cream = (pipe(PHOTO, size=128, background=x).images[0] for x in (None, "transparent", "#f4ecd8"))
    assert (np.asarray(clear)[..., 3] == 255 - np.asarray(white)[..., 0]).all()
    assert np.abs(np.asarray(cream) - np.asarray(white) / 255 * [0xF4, 0xEC, 0xD8]).max() <= 1


@pytest.mark.parametrize("options", [{"frame": "photo"}, {"size": 9000}, {"background": "dusk"}, {"aspect": "9"}])
def test_a_bad_option_is_refused_before_the_photo_is_read(pipe, options):
    with pytest.raises(CtlganError, match=f"{next(iter(options))} must be"):
        pipe("missing.jpg", **options)


@pytest.mark.parametrize("model", ["drawing_v1", "saved_v1/drawing"])
@pytest.mark.parametrize(("options", "size"), [({"aspect": "3:4"}, (768, 1024)), ({"frame": "face"}, (1024, 1024))])
def test_a_model_of_the_first_release_draws(model, options, size):
    [drawing] = DrawingPipeline.from_pretrained(FIXTURES / model)(PHOTO, **options).images
    assert drawing.size == size


def test_the_command_writes_what_python_gives(pipe, street, tmp_path):
    def run(flags, face):
        main(["draw", str(street), "--entry=3", "--size=200", "--aspect=3:4", "-o", str(tmp_path), *flags.split()])
        return pipe(street, 3, size=200, aspect="3:4", face=face, background="transparent").images[0]

    first = run("--plotter --paper a6 --pen 0.8 --margin 5 --max-length 3", 1)
    second = run("--svg --face 2 --background transparent", 2)
    plot = pipe.to_plotter(first, paper="a6", pen=0.8, margin=5, max_length=3)
    assert (tmp_path / "street.svg").read_text().startswith(plot)
    assert (tmp_path / "street.face2.svg").read_text().startswith(pipe.to_svg(second))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--pen 0.3", "--pen is for a plot: add --plotter"),
        ("--plotter --pen 0", "--pen"),
        ("--plotter --paper b9", "--paper"),
        ("--plotter --margin 200", "--margin"),
        ("--plotter --max-length nan", "--max-length"),
        ("--plotter --background tan", "--background"),
        ("--plotter --svg", "not allowed with"),
        ("--plotter -o a.png", "end its name in .svg"),
        ("--frame photo", "--frame"),
        ("--background dusk", "background must"),
        ("--size 1", "size must"),
    ],
)
def test_a_bad_flag_is_named_before_torch_is_imported(flags, message, tmp_path):
    code = "import sys; sys.modules['torch'] = None; from ctlgan_hub.cli import main; main()"
    command = [sys.executable, "-c", code, "draw", str(PHOTO), "--entry=0", "-o", "out", *flags.split()]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode and message in ended.stderr.splitlines()[-1] and not [*tmp_path.iterdir()]


@pytest.mark.parametrize("option", ["blend", "seed"])
def test_blend_and_seed_have_a_portraits_bounds(option, tmp_path):
    with pytest.raises(SystemExit, match=f"{option} must be from 0"):
        main(["draw", str(PHOTO), "--entry=0", f"--{option}=-1", "-o", str(tmp_path)])
    with pytest.raises(CtlganError, match=f"{option} must be from 0"):
        DrawingPipeline.from_pretrained()(PHOTO, **{option: -1})
