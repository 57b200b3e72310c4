"""Write both SVGs of each photo in each entry of the bank, and print their sizes and processor times."""

import argparse
import time
from itertools import product
from pathlib import Path

from ctlgan_hub import DrawingPipeline


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="+", type=Path)
    parser.add_argument("--output", type=Path, required=True, help="a folder for the drawings and their SVGs")
    flags, pipe = parser.parse_args(), DrawingPipeline.from_pretrained()
    flags.output.mkdir(parents=True, exist_ok=True)
    for photo, entry, aspect in product(flags.photos, pipe.entries, ("1:1", "2:3")):
        name, drawing = f"{photo.stem}-{entry}-{aspect.replace(':', 'x')}", pipe(photo, entry, aspect=aspect).images[0]
        drawing.save(flags.output / f"{name}.png")
        for kind, convert in (("traced", pipe.to_svg), ("plot", pipe.to_plotter)):
            began, svg = time.process_time(), convert(drawing)
            seconds = time.process_time() - began
            (flags.output / f"{name}.{kind}.svg").write_text(svg)
            print(f"{name} {kind}: {len(svg) / 1000:.0f} KB, {svg.count('<path')} paths, {seconds:.2f} s")


if __name__ == "__main__":
    main()
