"""Time to quality: `ctlgan adapt` beside an earlier checkout's, on the same artworks, in one run."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ctlgan_hub.metrics.reports import evaluate_style
from ctlgan_hub.pictures.read import list_pictures
from ctlgan_hub.pretrained import VGG16

HERE = Path(__file__).resolve().parents[1]
SHOWN = ("seconds", "cpu", "steps", "gram", "likeness", "detail")


def learn(checkout: Path, artworks: Path, flags: list[str], photos: str, count: int, size: int) -> dict[str, float]:
    """A cold command's clock and CPU time, and its style's figures as this checkout paints it at `keep_tone=0`."""
    with tempfile.TemporaryDirectory() as style:
        command = ["adapt", "--exemplars", str(artworks), "--output", style, "--no-progress", *flags]
        start, environment = time.perf_counter(), os.environ | {"PYTHONPATH": str(checkout)}
        program = [sys.executable, "-P", "-c", "from ctlgan_hub.cli import main; main()"]
        cpu = -sum(os.times()[2:4])
        subprocess.run([*program, *command], env=environment, check=True, capture_output=True)
        seconds, steps = time.perf_counter() - start, json.loads(Path(style, "run.json").read_text())["reached"]["step"]
        cpu += sum(os.times()[2:4])
        figures = evaluate_style(style, photos, [str(artworks)], None, count, False, VGG16, size=size, keep_tone=0)[0]
    return figures | {"seconds": seconds, "cpu": cpu, "steps": steps}


def report(name: str, figures: dict[str, float]) -> None:
    print(f"{name:<48}", *(f"{key} {figures[key]:<8.3g}" for key in SHOWN), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("artworks", type=Path, nargs="+", help="each a picture, or a folder of one style's")
    parser.add_argument("--earlier", type=Path, required=True, help="a checkout of 0.1.0")
    parser.add_argument("--photos", required=True, help="a folder of aligned faces that training never saw")
    parser.add_argument("--count", type=int, default=200, help="how many of them to use (default: 200)")
    parser.add_argument("--size", type=int, default=1024, help="to paint them at (default: 1024)")
    parser.add_argument("--short", type=int, nargs="*", default=[], help="steps of further, shorter runs")
    given = parser.parse_args()
    rows: dict[str, list[dict[str, float]]] = {}
    for artworks in given.artworks:
        # 0.1.0's own budget of steps, without the limit on the clock that cuts it short on a slow machine.
        runs = {"earlier": (given.earlier, ["--steps", str(60 + 70 * len(list_pictures(artworks)))])}
        runs |= {"default": (HERE, []), **{f"{x} steps": (HERE, ["--steps", str(x)]) for x in given.short}}
        for name, (checkout, flags) in runs.items():
            measured = learn(checkout.resolve(), artworks, flags, given.photos, given.count, given.size)
            rows.setdefault(name, []).append(measured)
            report(f"{artworks.name}, {name}", rows[name][-1])
    for name, figures in rows.items():
        report(f"mean, {name}", {key: statistics.mean(x[key] for x in figures) for key in SHOWN})
