"""Model cards. Whatever a user or a repo supplied goes in as plain text."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from huggingface_hub import ModelCardData

LICENCE = "cc-by-nc-sa-4.0"
TAGS = ["portrait", "style-transfer", "ctlgan"]
SAMPLES = "samples.jpg"
CONVERTED = "converted"  # the `origin` of weights that come from a checkpoint trained elsewhere
INHERITED = ("origin", "checkpoint")  # facts of a base that also hold for what is trained from it

_BASE_DATA = (
    "Weights that come from the built-in `lite` base are for non-commercial research use. That base starts from "
    "ImageNet ResNet-18 weights, and was trained on CelebAMask-HQ (Lee et al.), FFHQ (Karras et al.), One Million "
    "Impressions (Peterson et al.), samples of FFHQ-trained generators, and public-domain artworks, some from "
    "Artistic-Faces (Yaniv et al.). Training compares pictures through ImageNet VGG16 weights. A style is also bound "
    "by the terms of the artworks that it was learned from. The parser that painting takes its masks from also saw "
    "the Flickr portraits of Shen et al., and backgrounds from DreamBooth (Ruiz et al.) and Unsplash."
)
_CONVERTED_DATA = (
    "These weights were converted from, or trained from, a checkpoint that others made. They keep that checkpoint's "
    "licence and the terms of its training data. NVIDIA's StyleGAN2 generators, and models that derive from them, are "
    "for non-commercial use. A style is also bound by the terms of the artworks that it was learned from, and its "
    "training may use ImageNet VGG16 weights and ctlgan-hub's face parser (CC BY-NC-SA 4.0)."
)
_DRAWING_DATA = (
    "The built-in drawing models also saw FS2K (Fan et al.), CUFS (Wang and Tang), public-domain book illustrations "
    "and ImageNet VGG16 weights, and are for non-commercial research use."
)


class Card(NamedTuple):
    """What every card of one class of model says."""

    role: str = ""  # unless the facts have an `about`
    basis: str = "A ctlgan-hub base. `config.json` holds the fingerprint of the encoder that these weights need."
    # `source` is the first arguments of `from_pretrained`, and `base` is the same as one string.
    usage: str = "from ctlgan_hub import {kind}\n\nmodel = {kind}.from_pretrained({source})"
    drawing: bool = False  # whether the data sets of drawings are credited


def plain(value: object) -> str:
    """One line in which Markdown and HTML mean nothing."""
    text = f"{value:.4g}" if isinstance(value, float) else " ".join(str(value).split())[:1000]
    return re.sub(r"[&<>\[\]`*_#|\\!~$@]|:(?=//)|^[-+=]", lambda match: f"&#{ord(match[0])};", text)


def terms(credits: Sequence[object], drawing: bool) -> str:
    """The section that names every data set that the weights saw."""
    paragraphs = ["## Licence and data", "CC BY-NC-SA 4.0.", _BASE_DATA, *([_DRAWING_DATA] if drawing else [])]
    return "\n\n".join(paragraphs + [f"Artworks: {plain(credit)}" for credit in credits if credit])


def inherited(facts: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a base's facts that go on the card of a model trained from it."""
    return {name: facts[name] for name in INHERITED if name in facts}


def _converted_terms(facts: Mapping[str, Any]) -> str:
    named = {"Checkpoint": facts.get("checkpoint"), "Artworks": facts.get("credit")}
    credits = [f"{name}: {plain(text)}" for name, text in named.items() if text]
    return "\n\n".join(["## Licence and data", _CONVERTED_DATA, *credits])


def model_card(
    kind: str,
    card: Card,
    facts: Mapping[str, Any],
    repo_id: str | None = None,
    tag: str | None = None,
    pins: Mapping[str, str] | None = None,
    samples: bool = False,
) -> str:
    """`facts` may hold `about`, `credit`, `origin`, `checkpoint`, and a `recipe` and `metrics`, which become tables."""
    converted = facts.get("origin") == CONVERTED
    header = ModelCardData(
        library_name="ctlgan-hub",
        license="other" if converted else LICENCE,
        pipeline_tag="image-to-image",
        tags=TAGS,
        base_model=[pin.partition("@")[0] for pin in pins.values()] if pins else None,
    )
    source = f'"{repo_id}", revision="{tag}"' if repo_id else '"path/to/this/folder"'
    usage = card.usage.format(kind=kind, source=source, base=source.replace('", revision="', "@"))
    needs = [f"Its {part} is `{pin}`, which is pulled with it." for part, pin in (pins or {}).items()]
    sections = [
        f"---\n{header.to_yaml()}\n---",
        f"# {plain(repo_id) if repo_id else f'A ctlgan-hub {kind}'}",
        plain(facts.get("about") or card.role),
        f"![This model's output, on public-domain photos or from random codes]({SAMPLES})" if samples else "",
        f"## Usage\n\n```python\n{usage}\n```",
        "## Base model\n\n" + (" ".join(needs) or ("A converted checkpoint." if converted else card.basis)),
        _table("Recipe", facts.get("recipe"), "Not recorded."),
        _table("Metrics", facts.get("metrics"), "None were recorded for these weights."),
        _converted_terms(facts) if converted else terms([facts.get("credit")], card.drawing),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _table(title: str, rows: object, otherwise: str) -> str:
    if not (isinstance(rows, dict) and rows):
        return f"## {title}\n\n{otherwise}"
    lines = [f"| {plain(str(name).replace('_', ' '))} | {plain(value)} |" for name, value in rows.items()]
    return "\n".join([f"## {title}\n", "| name | value |", "|---|---|", *lines])
