import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from ctlgan_hub import built_in_styles
from ctlgan_hub.cli import main
from ctlgan_hub.commands.outputs import output_stems


def test_styles_lists_names_without_importing_torch():
    script = "import sys; from ctlgan_hub.cli import main; main(['styles']); assert 'torch' not in sys.modules"
    lines = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert [line.split()[0] for line in lines.splitlines()] == list(built_in_styles())


def test_a_batch_names_its_bad_files_and_does_the_rest(astronaut, tmp_path, capsys):
    photos = tmp_path / "photos"
    photos.mkdir()
    pair = Image.new("RGB", (1024, 512))
    pair.paste(astronaut, (0, 0))
    pair.paste(astronaut, (512, 0))
    for name, picture in {"a.jpg": astronaut, "a.png": astronaut, "pair.JPG": pair}.items():
        picture.save(photos / name)
    Image.new("RGB", (300, 300), "teal").save(photos / "wall.png")
    (photos / "broken.png").write_text("not a picture")

    with pytest.raises(SystemExit, match="1"):
        main(["stylize", str(photos), "-o", str(tmp_path / "out")])

    written = {path.name for path in (tmp_path / "out").iterdir()}
    assert written == {"a.jpg.png", "a.png.png", "pair.png", "pair.face2.png"}
    errors = capsys.readouterr().err.splitlines()
    assert len(errors) == 2 and "broken.png" in errors[0] and "wall.png" in errors[1] and "--aligned" in errors[1]


def test_an_output_never_replaces_a_photo(astronaut, tmp_path, capsys):
    astronaut.save(tmp_path / "me.png")
    before = (tmp_path / "me.png").read_bytes()
    with pytest.raises(SystemExit):
        main(["stylize", str(tmp_path / "me.png"), "-o", str(tmp_path)])
    assert (tmp_path / "me.png").read_bytes() == before
    assert "not overwritten" in capsys.readouterr().err


@pytest.mark.parametrize(
    "command",
    [
        "stylize BAD -o OUT",
        "draw BAD --entry 0 -o OUT",
        "draw GOOD --reference BAD -o OUT",
        "adapt --exemplars GOOD BAD --output OUT",
    ],
)
def test_a_bad_file_gets_one_line_before_torch_is_imported(faces_folder, tmp_path, command):
    good = Path(faces_folder, "0.png")
    (tmp_path / "cut.png").write_bytes(good.read_bytes()[:5000])
    names = {"GOOD": good, "BAD": tmp_path / "cut.png", "OUT": tmp_path / "out"}
    script = "import sys; sys.modules['torch'] = None; from ctlgan_hub.cli import main; main()"
    words = [names.get(word, word) for word in command.split()]
    result = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and line.startswith("error: ") and "cut.png" in line and not names["OUT"].exists()


@pytest.mark.parametrize(
    "command", ["stylize", "stylize --strength 0", "stylize --frame photo --strength 0", "draw --entry 0"]
)
def test_an_output_carries_no_metadata(faces_folder, tmp_path, command):
    exif, profile = Image.Exif(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif.get_ifd(0x8825)[2] = (51.0, 30.0, 0.0)  # a latitude
    metadata = {"exif": exif, "icc_profile": profile, "comment": "home", "xmp": b"<home/>", "dpi": (300, 300)}
    Image.open(f"{faces_folder}/0.png").save(tmp_path / "me.jpg", **metadata)
    main([*command.split(), str(tmp_path / "me.jpg"), "--aligned", "-o", str(tmp_path)])
    output = Image.open(tmp_path / "me.png")
    assert not output.getexif() and list(output.info) == ["Software"]


@pytest.mark.parametrize("command", ["stylize PHOTO", "draw PHOTO --entry 0", "sample"])
@pytest.mark.parametrize("device", ["gpu", "cuda:99"])
def test_a_device_that_is_not_here_is_one_line(faces_folder, tmp_path, command, device):
    words = [f"{faces_folder}/0.png" if word == "PHOTO" else word for word in command.split()]
    with pytest.raises(SystemExit, match=rf"^error: there is no device '{device}' here; this machine has cpu.*\Z"):
        main([*words, "--device", device, "-o", str(tmp_path / "out")])
    assert not (tmp_path / "out").exists()


def test_a_missing_photo_is_one_line(tmp_path):
    with pytest.raises(SystemExit, match=r"error: .*nobody\.jpg does not exist"):
        main(["stylize", str(tmp_path / "nobody.jpg"), "-o", str(tmp_path)])


NAMES = st.tuples(
    st.sampled_from(["x/", "y/"]),
    st.sampled_from(["a", "A", "a.jpg", "a.face2", "a.jpg.2", "b"]),
    st.sampled_from([".jpg", ".png", ".face2"]),
)


@given(st.lists(NAMES.map("".join), unique=True, max_size=12))
def test_no_two_outputs_collide(names):
    outputs = [f"{stem}{face}".lower() for stem in output_stems([*map(Path, names)]) for face in ("", ".face2")]
    assert len(set(outputs)) == 2 * len(names)
