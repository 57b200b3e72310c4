"""Put a finished base, style or drawing model into the package, in fp16."""

import argparse
import json
import shutil
from pathlib import Path

from ctlgan_hub import Decoder, DrawingPipeline, pretrained
from ctlgan_hub.errors import exit_on_error
from ctlgan_hub.models.drawing import BUILT_IN
from ctlgan_hub.styles import load_base, store_built_in

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the output of train_encoder.py, adapt.py or train_drawing.py")
    parser.add_argument("--style", help="ship a style under this name, and not a base")
    parser.add_argument("--about", default="", help="the style's line in `ctlgan styles`")
    parser.add_argument("--credit", default="", help="where its exemplars come from, and their terms")
    parser.add_argument("--drawing", action="store_true", help="ship a drawing model, and not a base")
    flags = parser.parse_args()
    with exit_on_error():
        if flags.style:
            run = json.loads((flags.run / "run.json").read_text())
            facts = {"about": flags.about, "credit": flags.credit, "steps": run["reached"]["step"]}
            exemplars = [Path(name).name for name in run["exemplars"]]
            store_built_in(Decoder.from_pretrained(flags.run), flags.style, {**facts, "exemplars": exemplars})
        elif flags.drawing:
            pipeline = DrawingPipeline.from_pretrained(flags.run)
            pipeline.generator.pair_with(load_base()[0])
            pipeline.bank.save_pretrained(BUILT_IN / "bank", half=True)
            pipeline.generator.save_pretrained(BUILT_IN / "generator", half=True)
            shutil.rmtree(BUILT_IN / "generator/encoder")  # the built-in generator uses the built-in encoder
        else:
            encoder, decoder = load_base(flags.run)
            shutil.rmtree(pretrained.BASE, ignore_errors=True)
            encoder.save_pretrained(pretrained.BASE / "encoder", half=True)
            decoder.save_pretrained(pretrained.BASE / "decoder", half=True)
