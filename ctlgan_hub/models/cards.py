"""Model cards. Whatever a user or a repo supplied goes in as plain text."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from huggingface_hub import ModelCardData

LICENCE = "cc-by-nc-sa-4.0"
TAGS = ["portrait", "style-transfer", "ctlgan"]
SAMPLES = "samples.jpg"

_ROLES = {
    "Encoder": "Turns an aligned face into the z+ and structure codes that a style paints from.",
    "Decoder": "Paints a photo in one style.",
    "StyleBank": "Turns a drawing into a style code: its cosine to each entry of the bank.",
    "DrawingGenerator": "Draws an aligned face in the style that a code from its style bank describes.",
    "DrawingPipeline": "Draws a photo in the style of a reference drawing, with no training.",
}
_DRAWING_KINDS = ("StyleBank", "DrawingGenerator", "DrawingPipeline")
_BASE_DATA = (
    "Weights that come from the built-in `lite` base are for non-commercial research use. That base starts from "
    "ImageNet ResNet-18 weights, and was trained on CelebAMask-HQ (Lee et al.), FFHQ (Karras et al.), One Million "
    "Impressions (Peterson et al.), samples of FFHQ-trained generators, and public-domain artworks, some from "
    "Artistic-Faces (Yaniv et al.). Training compares pictures through ImageNet VGG16 weights. A style is also bound "
    "by the terms of the artworks that it was learned from."
)
_DRAWING_DATA = (
    "The built-in drawing models also saw FS2K (Fan et al.), CUFS (Wang and Tang), public-domain book illustrations "
    "and ImageNet VGG16 weights, and are for non-commercial research use."
)


def plain(value: object) -> str:
    """One line in which Markdown and HTML mean nothing."""
    text = f"{value:.4g}" if isinstance(value, float) else " ".join(str(value).split())[:1000]
    return re.sub(r"[&<>\[\]`*_#|\\!~$@]|:(?=//)|^[-+=]", lambda match: f"&#{ord(match[0])};", text)


def terms(credits: Sequence[object], drawing: bool) -> str:
    """The section that names every data set that the weights saw."""
    paragraphs = ["## Licence and data", "CC BY-NC-SA 4.0.", _BASE_DATA, *([_DRAWING_DATA] if drawing else [])]
    return "\n\n".join(paragraphs + [f"Artworks: {plain(credit)}" for credit in credits if credit])


def model_card(
    kind: str,
    facts: Mapping[str, Any],
    repo_id: str | None = None,
    tag: str | None = None,
    pins: Mapping[str, str] | None = None,
    samples: bool = False,
) -> str:
    """`facts` may hold `about`, `credit`, and a `recipe` and `metrics`, which become tables."""
    header = ModelCardData(
        library_name="ctlgan-hub",
        license=LICENCE,
        pipeline_tag="image-to-image",
        tags=TAGS,
        base_model=[pin.partition("@")[0] for pin in pins.values()] if pins else None,
    )
    source = f'"{repo_id}", revision="{tag}"' if repo_id else '"path/to/this/folder"'
    needs = [f"Its {part} is `{pin}`, which is pulled with it." for part, pin in (pins or {}).items()]
    sections = [
        f"---\n{header.to_yaml()}\n---",
        f"# {plain(repo_id) if repo_id else f'A ctlgan-hub {kind}'}",
        plain(facts.get("about") or _ROLES.get(kind, "")),
        f"![Public-domain photos, each followed by this model's output]({SAMPLES})" if samples else "",
        f"## Usage\n\n```python\n{_usage(kind, source)}\n```",
        "## Base model\n\n" + (" ".join(needs) or _base(kind)),
        _table("Recipe", facts.get("recipe"), "Not recorded."),
        _table("Metrics", facts.get("metrics"), "None were recorded for these weights."),
        terms([facts.get("credit")], kind in _DRAWING_KINDS),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _base(kind: str) -> str:
    return {
        "Encoder": "A ResNet-18 backbone under a feature pyramid and a transformer.",
        "StyleBank": "The first layers of a VGG.",
    }.get(kind, "A ctlgan-hub base. `config.json` holds the fingerprint of the encoder that these weights need.")


def _usage(kind: str, source: str) -> str:
    if kind == "Decoder":
        kind, call = (
            "PortraitPipeline",
            f'pipe = PortraitPipeline.from_style({source})\npipe("me.jpg").images[0].show()',
        )
    elif kind == "DrawingPipeline":
        call = f'pipe = {kind}.from_pretrained({source})\npipe("me.jpg", reference="drawing.png").images[0].show()'
    else:
        call = f"model = {kind}.from_pretrained({source})"
    return f"from ctlgan_hub import {kind}\n\n{call}"


def _table(title: str, rows: object, otherwise: str) -> str:
    if not (isinstance(rows, dict) and rows):
        return f"## {title}\n\n{otherwise}"
    lines = [f"| {plain(str(name).replace('_', ' '))} | {plain(value)} |" for name, value in rows.items()]
    return "\n".join([f"## {title}\n", "| name | value |", "|---|---|", *lines])
