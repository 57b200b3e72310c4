"""Put a finished base, style, drawing model, parser, enlarger or landmarker into the package, in fp16."""

import argparse
import json
import shutil
from pathlib import Path

from ctlgan_hub import Decoder, DrawingPipeline, pretrained
from ctlgan_hub.errors import CtlganError, exit_on_error
from ctlgan_hub.hub.facts import recipe_of
from ctlgan_hub.hub.folders import staged_models
from ctlgan_hub.models.ctlgan.decoder import holds_base
from ctlgan_hub.models.drawing.generator import BUILT_IN
from ctlgan_hub.models.enlarger import Enlarger
from ctlgan_hub.models.hub import HubModel
from ctlgan_hub.models.landmarker import Landmarker
from ctlgan_hub.models.parser import Parser
from ctlgan_hub.styles.load import load_base, store_built_in

SHARED: dict[str, type[HubModel]] = {"Parser": Parser, "Enlarger": Enlarger, "Landmarker": Landmarker}


def store(models: dict[str, HubModel], folder: Path) -> None:
    with staged_models(folder) as scratch:
        for name, model in models.items():
            model.save_pretrained(scratch / name, half=True)
        shutil.rmtree(scratch / "generator/encoder", ignore_errors=True)  # it uses the built-in encoder


def ship(flags: argparse.Namespace) -> None:
    run = json.loads((flags.run / "run.json").read_text())
    figures = json.loads(flags.figures.read_text()) if flags.figures else {}
    metrics = {name: round(value, 3) for name, value in figures.items() if isinstance(value, int | float)}
    told = {name: text for name in ("about", "credit") if (text := getattr(flags, name))}
    facts = {"recipe": recipe_of(run), "metrics": metrics}
    if flags.style:
        exemplars = [Path(x).name for x in run["exemplars"]]
        told = {"about": flags.about, "credit": flags.credit, "exemplars": exemplars}
        style = Decoder.from_pretrained(flags.run)
        own = {name: style.facts[name] for name in ("shape", "exaggerate", "keep_tone") if name in style.facts}
        store_built_in(style, flags.style, told | own | facts)
    elif (flags.run / "generator").is_dir():
        pipeline = DrawingPipeline.from_pretrained(flags.run)
        pipeline.generator.pair_with(load_base()[0])
        pipeline.generator.facts = {**pipeline.generator.facts, "metrics": metrics} | told  # each part has its recipe
        store({"bank": pipeline.bank, "generator": pipeline.generator}, BUILT_IN)
    elif holds_base(flags.run):
        encoder, decoder = load_base(flags.run)
        encoder.facts = decoder.facts = facts | told
        store({"encoder": encoder, "decoder": decoder}, pretrained.BASE)
    elif (kind := json.loads((flags.run / "config.json").read_text())["_class_name"]) in SHARED:
        model = SHARED[kind].from_pretrained(flags.run)
        model.facts = facts | told
        store({"": model}, getattr(pretrained, kind.upper()))
    else:
        raise CtlganError(f"{flags.run} holds no base and no drawing model; name a style with --style")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the output of adapt.py or of a train_*.py")
    parser.add_argument("--style", help="the name to ship a style under")
    parser.add_argument("--about", default="", help="a line for the card, and for `ctlgan styles`")
    parser.add_argument("--credit", default="", help="where its exemplars come from, and their terms")
    parser.add_argument("--figures", type=Path, help="the figures.json of evaluate.py, for the card")
    with exit_on_error():
        ship(parser.parse_args())
