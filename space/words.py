"""Errors as sentences in the page's own words, and visitors' text as names."""

import logging
import re
import unicodedata
from pathlib import Path

import gradio as gr
from gradio.utils import get_upload_folder
from pydantic import ValidationError

from ctlgan_hub import CtlganError

_OUR_WORDS = {"exemplar": "artwork", "Decoder": "style", "decoder": "style"}
_JOINERS = "\u200c\u200d"  # part of the spelling in Persian and Indian scripts


def sentence(error: Exception) -> str:
    """What the visitor can fix, with none of the server's paths. Any other error goes to the log."""
    if isinstance(error, gr.Error):  # from ZeroGPU, such as a quota that is used up
        return str(error.message)
    if isinstance(error, ValidationError):
        return " ".join(f"{fault['loc'][0]}: {fault['msg']}." for fault in error.errors())
    if not isinstance(error, CtlganError):
        logging.getLogger(__name__).error("a visitor's request failed", exc_info=error)
        return "Something went wrong on the server."
    text = re.sub(re.escape(get_upload_folder()) + r"[/\\]\w+[/\\]", "", str(error))
    text = re.sub(rf"(?<= )({'|'.join(_OUR_WORDS)})(?=s?\b)", lambda match: _OUR_WORDS[match[0]], text)
    first, space, rest = text.partition(" ")
    return f"{first.capitalize() if first.isalpha() else first}{space}{rest.rstrip('.')}."


def slug(text: str) -> str:
    """The letters, their marks and the digits of any script, with a hyphen for everything else."""
    text = unicodedata.normalize("NFC", text.lower())
    kept = (x if unicodedata.category(x)[0] in "LMN" or x in _JOINERS else " " for x in text)
    return "-".join("".join(kept).split())[:32].strip("-")


def file_name(photo: str, style: str, suffix: str = ".png", face: int = 1) -> str:
    """Such as me-sketch.png, or me-2-sketch.png for the second face."""
    return "-".join([slug(Path(photo).stem) or "photo", *[str(face)] * (face > 1), style]) + suffix
