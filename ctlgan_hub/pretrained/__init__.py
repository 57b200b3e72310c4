"""Where pretrained weights are. Nothing here imports torch."""

import json
from pathlib import Path
from typing import Any

from ctlgan_hub.errors import ModelError

FOLDER = Path(__file__).parent
BASE = FOLDER / "lite"
EXAMPLES = FOLDER / "examples"
STYLES = FOLDER / "styles"
PARSER = FOLDER / "parser"
ENLARGER = FOLDER / "enlarger"
LANDMARKER = FOLDER / "landmarker"
AVERAGE_FACE = FOLDER / "average_face.json"

# Training downloads these from the Hub. Stylising needs neither.
VGG16 = "timm/vgg16.tv_in1k"
RESNET18 = "timm/resnet18.a1_in1k"


def built_in_styles() -> dict[str, dict[str, Any]]:
    """What is recorded about each built-in style, by name."""
    return {file.stem: _record(file) for file in sorted(STYLES.glob("*.json"))}


def style_weights(name: str) -> Path:
    """A built-in style's own, or those of the style that its record says it `paints_as`."""
    return STYLES / f"{_record(STYLES / f'{name}.json').get('paints_as', name)}.safetensors"


def _record(file: Path) -> dict[str, Any]:
    try:
        return {**json.loads(file.read_text(encoding="utf-8"))}
    except (OSError, TypeError, ValueError) as error:
        raise ModelError(f"cannot open the built-in style {file.stem}, so reinstall ctlgan-hub: {error}") from error
