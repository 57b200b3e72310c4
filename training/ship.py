"""Put a finished base or style into the package, in fp16."""

import argparse
import json
import shutil
from pathlib import Path

from ctlgan_hub import Decoder, pretrained
from ctlgan_hub.errors import exit_on_error
from ctlgan_hub.styles import load_base, store_built_in

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the output of train_encoder.py, or of adapt.py")
    parser.add_argument("--style", help="ship a style under this name, and not a base")
    parser.add_argument("--about", default="", help="the style's line in `ctlgan styles`")
    parser.add_argument("--credit", default="", help="where its exemplars come from, and their terms")
    flags = parser.parse_args()
    with exit_on_error():
        if flags.style:
            run = json.loads((flags.run / "run.json").read_text())
            facts = {"about": flags.about, "credit": flags.credit, "steps": run["reached"]["step"]}
            exemplars = [Path(name).name for name in run["exemplars"]]
            store_built_in(Decoder.from_pretrained(flags.run), flags.style, {**facts, "exemplars": exemplars})
        else:
            encoder, decoder = load_base(flags.run)
            shutil.rmtree(pretrained.BASE, ignore_errors=True)
            encoder.save_pretrained(pretrained.BASE / "encoder", half=True)
            decoder.save_pretrained(pretrained.BASE / "decoder", half=True)
