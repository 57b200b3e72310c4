"""Median times of stylising, through Python, the command line and the app."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

import torch
from gradio_client import Client, handle_file
from PIL import Image

from ctlgan_hub import PortraitPipeline
from space.pick import EXAMPLES
from space.studio import launch

Jobs = dict[str, tuple[Callable[[], object], int]]


def median_seconds(job: Callable[[], object], repeats: int) -> float:
    job()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peer_forward(checkout: str) -> Callable[[], object]:
    sys.path.insert(0, checkout)
    synthesis = {"channel_base": 32768}
    generator = import_module("training.networks").Generator(512, 0, 512, 256, 3, synthesis_kwargs=synthesis).eval()
    return partial(torch.no_grad()(generator), torch.randn(1, 512), None)


def our_jobs(folder: Path, client: Client) -> Jobs:
    photo = Image.open(EXAMPLES / "grace_hopper.jpg")
    small, large = folder / "1.jpg", folder / "12.jpg"
    photo.resize((924, 1082)).save(small, quality=92)
    photo.resize((3200, 3750)).save(large, quality=92)
    pipe = PortraitPipeline.from_style("sketch")
    prepared = [pipe.prepare(small)]
    encoded = pipe.encode(prepared)

    def python(file: Path, frame: str) -> None:
        pipe(file, frame=frame).images[0].save(folder / "out.png", compress_level=1)  # type: ignore[arg-type]

    def app(file: Path, frame: str) -> None:
        client.predict(handle_file(str(file)), "sketch", frame, 1, False, api_name="/stylize")

    def command(*arguments: object) -> None:
        script = "from ctlgan_hub.cli import main; main()"
        subprocess.run([sys.executable, "-c", script, *map(str, arguments)], check=True, capture_output=True)

    jobs: Jobs = {
        "Python: encode and decode one face": (lambda: pipe.render(pipe.encode(prepared)), 50),
        "Python: decode it again": (lambda: pipe.render(encoded), 50),
    }
    for name, interface in (("Python", python), ("app, cached", app)):
        for size, file, frame in ((1, small, "face"), (12, large, "face"), (12, large, "photo")):
            jobs[f"{name}: {size} MP, frame={frame}"] = (partial(interface, file, frame), 5)
    jobs["CLI: styles"] = (partial(command, "styles"), 3)
    jobs["CLI: 1 MP, cold"] = (partial(command, "stylize", small, "-o", folder / "out"), 2)
    return jobs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="a checkout of NVlabs/stylegan2-ada-pytorch, to time beside ours")
    peer = parser.parse_args().peer
    baseline = median_seconds(peer_forward(peer), 5) if peer else None
    with tempfile.TemporaryDirectory() as scratch:
        page = launch(block=False)
        if baseline:
            print(f"{'peer: one 256 px forward pass':<38}{1000 * baseline:7.0f} ms")
        for label, (work, count) in our_jobs(Path(scratch), Client(page.local_url or "", verbose=False)).items():
            seconds = median_seconds(work, count)
            print(f"{label:<38}{1000 * seconds:7.0f} ms" + (f"{baseline / seconds:7.1f}x" if baseline else ""))
        page.close()
