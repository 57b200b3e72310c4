"""What `speed.py` times. Each row imports what it needs, so that its peak memory is its own."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.resources import files
from itertools import count, cycle, product
from pathlib import Path
from typing import Any, NamedTuple

Work = Callable[[], object]

SIZES = {"1 MP": (864, 1152), "12 MP": (3024, 4032)}
FOLDERS = (10, 100)
# A photo's size, and the controls: keywords in Python and the app, and flags on the command line.
FEATURES: dict[str, tuple[str, dict[str, Any]]] = {
    **{f"{size}, {frame}": (size, {"frame": frame}) for frame in ("portrait", "photo") for size in SIZES},
    "1 MP, cut out": ("1 MP", {"background": "transparent"}),
    "1 MP, a caricature": ("1 MP", {"exaggerate": 1.5}),
    "1 MP, a blend": ("1 MP", {"blend_with": "van-gogh"}),
    "12 MP, A4 at 300 dpi": ("12 MP", {"aspect": "210:297", "size": 3508}),
}
LIBRARIES = "import torch, torchvision, facenet_pytorch; from diffusers import DiffusionPipeline, ModelMixin"


class Row(NamedTuple):
    interface: str
    name: str
    prepare: Callable[[], Work]
    repeats: int


def write_inputs(folder: Path) -> None:
    """Photos as a phone saves them: grainy, on their side, and with a colour profile. Also artworks."""
    import numpy as np
    from PIL import ExifTags, Image, ImageCms, ImageFilter, ImageOps

    sitters = [Image.open(str(files("space") / "examples" / x)) for x in ("grace_hopper.jpg", "astronaut.jpg")]
    exif, profile = Image.Exif(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif[ExifTags.Base.Orientation] = 6
    for name, size in SIZES.items():
        grain = np.random.default_rng(0).normal(0, 4, (*size[::-1], 1))
        photo = Image.fromarray((np.asarray(ImageOps.fit(sitters[0], size)) + grain).clip(0, 255).astype(np.uint8))
        photo.transpose(Image.Transpose.ROTATE_90).save(
            folder / f"{name}.jpg", quality=92, exif=exif, icc_profile=profile
        )
    for number in FOLDERS:
        (folder / str(number)).mkdir()
        for index in range(number):
            (folder / f"{number}/{index}.jpg").symlink_to(folder / "1 MP.jpg")
    (folder / "art").mkdir()
    for index in range(10):
        sitters[index % 2].rotate(index).quantize(8 + index).convert("RGB").save(folder / f"art/{index}.png")
    sitters[1].resize((256, 256), box=(130, 20, 320, 210)).save(folder / "face.jpg")
    pan = [ImageOps.fit(sitters[0], (660, 480)).crop((i, 0, 640 + i, 480)) for i in range(20)]
    pan[0].save(folder / "clip.gif", save_all=True, append_images=pan[1:], duration=40)
    sitters[1].convert("L").filter(ImageFilter.CONTOUR).save(folder / "drawing.png")


def peer(checkout: Path, size: int) -> Work:
    import torch

    sys.path.insert(0, str(checkout))
    synthesis = {"channel_base": 32768}
    generator = import_module("training.networks").Generator(512, 0, 512, size, 3, synthesis_kwargs=synthesis).eval()
    return partial(torch.no_grad()(generator), torch.randn(1, 512), None)


def anime_peer(checkout: Path, size: int) -> Work:
    import torch

    sys.path.insert(0, str(checkout))
    return partial(torch.no_grad()(import_module("model").Generator().eval()), torch.randn(1, 3, size, size))


def python_call(style: str, photo: str, fp32: bool = False, **controls: Any) -> Work:
    """The public call. With `fp32`, as on a CPU that has no bf16."""
    from ctlgan_hub import PortraitPipeline
    from ctlgan_hub.devices import full_precision

    paint = partial(PortraitPipeline.from_style(style), photo, **controls)
    return full_precision()(paint) if fp32 else paint


def python_stylize(photo: str, style: str = "sketch", **controls: Any) -> Work:
    paint: Any = python_call(style, f"{photo}.jpg", **controls)
    return lambda: paint().images[0].save("out.png", compress_level=1)


def python_clip(**controls: Any) -> Work:
    from ctlgan_hub import PortraitPipeline

    return partial(PortraitPipeline.from_style("sketch").paint_video, "clip.gif", "out.mp4", **controls)


def python_draw(size: str) -> Work:
    from ctlgan_hub import DrawingPipeline

    pipe = DrawingPipeline.from_pretrained()
    return lambda: pipe(f"{size}.jpg", "drawing.png").images[0].save("out.png", compress_level=1)


def python_svg(method: str) -> Work:
    from ctlgan_hub import DrawingPipeline

    pipe = DrawingPipeline.from_pretrained()
    return partial(getattr(pipe, method), pipe("1 MP.jpg", "drawing.png").images[0])


def python_adapt() -> Work:
    from ctlgan_hub import adapt

    return partial(adapt, "art/0.png", progress=False)


def process(code: str, *arguments: str) -> Work:
    return partial(subprocess.run, [sys.executable, "-c", code, *arguments], check=True, capture_output=True)


def app_client() -> Any:
    from gradio_client import Client

    from space.studio import launch

    return Client(launch(block=False).local_url or "", verbose=False, analytics_enabled=False)


def app_clip() -> Work:
    from gradio_client import handle_file

    return partial(app_client().predict, handle_file("clip.gif"), "sketch", api_name="/paint_video")


def app(endpoint: str, name: str, new: bool = True, **options: Any) -> Work:
    """Each call uploads a photo that the app has not seen, if `new`. The client is in the server's process."""
    from gradio_client import handle_file

    client, calls = app_client(), count()
    photo, styles = Path(f"{name}.jpg").read_bytes(), cycle(["sketch"] if new else ["sketch", "ukiyo-e"])

    def call() -> object:
        Path("upload.jpg").write_bytes(photo + bytes(next(calls) * new))
        others: dict[str, Any] = {
            "stylize": {"style": next(styles)},
            "draw": {"reference": handle_file("drawing.png")},
            "teach": {"artworks": [handle_file("art/0.png")]},
        }
        return client.predict(photo=handle_file("upload.jpg"), api_name=f"/{endpoint}", **others[endpoint], **options)

    return call


def empty_app() -> Work:
    import gradio as gr
    from gradio_client import Client, handle_file

    page = gr.Interface(lambda _: "drawing.png", gr.File(), gr.File(), api_name="empty", analytics_enabled=False)
    client = Client(page.launch(prevent_thread_lock=True, quiet=True)[1], verbose=False, analytics_enabled=False)
    return partial(client.predict, handle_file("1 MP.jpg"), api_name="/empty")


def all_rows(nvlabs: Path | None, anime: Path | None) -> list[Row]:
    def command(name: str, repeats: int, *arguments: str) -> Row:
        return Row("CLI", name, partial(process, "from ctlgan_hub.cli import main; main()", *arguments), repeats)

    def beside_peers(side: int, repeats: int, name: str, photo: str, **controls: Any) -> list[Row]:
        peers = [("AnimeGANv2", anime_peer, anime), ("StyleGAN2", peer, nvlabs)]  # ratios are to the last
        rows = [Row("peer", f"{x}, {side} px", partial(make, at, side), repeats // 4) for x, make, at in peers if at]
        for style, precision in product(("sketch", "van-gogh"), ("", ", fp32")):
            work = partial(python_call, style, photo, bool(precision), **controls)
            rows.append(Row("Python", f"{name}, {style}{precision}", work, repeats))
        return rows

    def everywhere(name: str, size: str, controls: dict[str, Any]) -> list[Row]:
        flags = [f"--{control.replace('_', '-')}={value}" for control, value in controls.items()]
        return [
            Row("Python", name, partial(python_stylize, size, **controls), 3),
            Row("app", name, partial(app, "stylize", size, **controls), 3),
            command(name, 1, "stylize", f"{size}.jpg", *flags, *out),
        ]

    out, style = ("-o", "out"), ("--output", "style", "--overwrite")
    return [
        *beside_peers(256, 40, "a 256 px face", "face.jpg", aligned=True, size=256),
        *beside_peers(1024, 12, "a 1024 px portrait", "1 MP.jpg"),
        *(row for name, feature in FEATURES.items() for row in everywhere(f"stylize {name}", *feature)),
        Row("Python", "a clip of 20 frames", python_clip, 1),
        Row("Python", "stylize 12 MP, 8192 px", partial(python_stylize, "12 MP", size=8192), 1),
        *(Row("Python", f"draw {x}", partial(python_draw, x), 15) for x in SIZES),
        *(Row("Python", f"draw, only {x}", partial(python_svg, x), 5) for x in ("to_svg", "to_plotter")),
        Row("app", "a clip of 20 frames", app_clip, 1),
        Row("app", "stylize 1 MP again, in another style", partial(app, "stylize", "1 MP", False), 7),
        *(Row("app", f"draw {x}", partial(app, "draw", x, svg=False), 7) for x in SIZES),
        Row("app", "draw 1 MP, with its SVG", partial(app, "draw", "1 MP"), 7),
        Row("app", "draw 1 MP, for a plotter", partial(app, "draw", "1 MP", plotter=True), 7),
        Row("app", "only Gradio, with a file in and out", empty_app, 7),
        command("--help", 7, "--help"),
        command("styles", 7, "styles"),
        Row("CLI", "only importing the libraries", partial(process, LIBRARIES), 3),
        *(command(f"draw {x}", 1, "draw", f"{x}.jpg", "--reference", "drawing.png", *out) for x in SIZES),
        *(command(f"stylize {x} photos of 1 MP", 1, "stylize", str(x), *out) for x in FOLDERS),
        command("a clip of 20 frames", 1, "stylize", "clip.gif", *out),
        command("sample", 1, "sample", "-n", "16", *out),
        command("draw 1 MP, for a plotter", 1, "draw", "1 MP.jpg", "--reference", "drawing.png", "--plotter", *out),
        command("export", 1, "export", "sketch", "-o", "sketch.onnx"),
        Row("Python", "learn from 1 artwork", python_adapt, 1),
        Row("app", "learn from 1 artwork, for 30 s", partial(app, "teach", "1 MP", seconds=30), 1),
        command("learn from 1 artwork", 1, "adapt", "--exemplars", "art/0.png", *style),
        command("learn from 10 artworks", 1, "adapt", "--exemplars", "art", *style),
    ]
