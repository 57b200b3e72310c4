"""Measure a style, a base or a drawing model. Writes `figures.json` and `sheet.jpg`. Needs the `evaluate` extra."""

import argparse
import json
import os
from pathlib import Path

from ctlgan_hub.errors import exit_on_error
from ctlgan_hub.files import check_output_folder
from ctlgan_hub.metrics import reports
from ctlgan_hub.metrics.base_report import evaluate_base
from ctlgan_hub.metrics.drawing import evaluate_drawing
from ctlgan_hub.metrics.masks import evaluate_masks
from ctlgan_hub.metrics.shape import evaluate_landmarks
from ctlgan_hub.pictures.write import MARK, check_picture_name, check_replaceable, write_picture, write_text
from ctlgan_hub.pretrained import VGG16


def parse_arguments() -> argparse.Namespace:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--photos", required=True, help="a folder of aligned faces that training never saw")
    shared.add_argument("--count", type=int, default=500, help="how many of them to use (default: 500)")
    shared.add_argument("--vgg", default=VGG16, help="VGG16 weights: a Hub id or a safetensors file")
    shared.add_argument("--output", type=Path, required=True, help="folder for the report")
    shared.add_argument("--overwrite", action="store_true", help="also replace files that this script did not write")

    parser = argparse.ArgumentParser(description=__doc__)
    kinds = parser.add_subparsers(required=True)
    style = kinds.add_parser(
        "style", parents=[shared], help="FID, KID, Ld, Lc, Gram distance, fine detail, likeness and tone"
    )
    style.add_argument("--style", required=True, help=f"a name, folder or Hub id, or {reports.PENCIL_FILTER}")
    style.add_argument("--exemplars", nargs="+", required=True, help="the artworks that it was learned from")
    style.add_argument("--aligned", action="store_true", help="use the exemplars as they are")
    style.add_argument("--grey", action="store_true", help="take the exemplars in black and white, as adapt can")
    style.add_argument("--base", help="the base that reads photos for a fine-tuned generator")
    style.add_argument("--frame", choices=("face", "portrait"), default="face", help="to paint in (default: face)")
    style.add_argument("--size", type=int, help="to paint at, before portraits are reduced to 256 px (default: 1024)")
    style.add_argument("--keep-tone", type=float, help="as in ctlgan stylize")
    style.set_defaults(evaluate=reports.evaluate_style)
    base = kinds.add_parser("base", parents=[shared], help="reconstruction, codes, parsing and the FID of samples")
    base.add_argument("--base", default="", help="a folder with encoder/ and decoder/ (default: the built-in base)")
    base.add_argument("--masks", help="CelebAMask-HQ labels, named like the photos")
    base.add_argument("--compare", nargs="+", default=(), help="other bases, whose encoders are measured alongside")
    base.add_argument("--plot", type=Path, help="a picture file for the t-SNE of each encoder's codes and of N(0, I)")
    base.set_defaults(evaluate=evaluate_base)
    drawing = kinds.add_parser("drawing", parents=[shared], help="style control, FID beside XDoG's, and likeness")
    drawing.add_argument("--model", help="a folder or Hub id (default: the built-in model)")
    drawing.add_argument("--drawings", nargs="+", required=True, help="held-out drawings, one folder for each source")
    drawing.add_argument("--references", type=int, default=50, help="how many of them measure style control")
    drawing.set_defaults(evaluate=evaluate_drawing)
    masks = kinds.add_parser("masks", parents=[shared], help="the IoU of the masks that painting uses")
    masks.add_argument("--masks", required=True, help="CelebAMask-HQ labels, named like the photos")
    masks.add_argument("--outlines", action="store_true", help="they are white on the person; photos are unaligned")
    masks.set_defaults(evaluate=evaluate_masks)
    landmarks = kinds.add_parser("landmarks", parents=[shared], help="their error against label_landmarks.py's labels")
    landmarks.set_defaults(evaluate=evaluate_landmarks)
    for kind in (style, base):
        kind.add_argument("--real", help="a folder of aligned pictures to compute FID and KID against")
    return parser.parse_args()


if __name__ == "__main__" and os.environ.get("RANK", "0") == "0":  # under a launcher, one process measures
    flags = vars(parse_arguments())
    evaluate, output, overwrite = (flags.pop(name) for name in ("evaluate", "output", "overwrite"))
    with exit_on_error():
        figures_file, sheet_file = output / "figures.json", output / "sheet.jpg"
        check_output_folder(output)
        check_replaceable(figures_file, overwrite)
        for file in filter(None, (sheet_file, flags.get("plot"))):
            check_picture_name(file)
            check_replaceable(file, overwrite)
        figures, sheet = evaluate(**flags)
        write_text(json.dumps(figures | {"software": MARK}, indent=2) + "\n", figures_file, overwrite)
        write_picture(sheet, sheet_file, overwrite)
        print(json.dumps(figures))
