"""Styles of format 1, which have no finish: four of the first release's, as differences from the built-in base."""

from safetensors.torch import load_file

from ctlgan_hub import Decoder
from ctlgan_hub.styles.load import load_base, load_style
from tests.support import FIXTURES

FIRST_STYLES = sorted(file.stem for file in (FIXTURES / "styles_v1").iterdir())


def first_style(name):
    base = load_base()[1]
    style = Decoder.from_config(base.config, adapter_width=64)
    style.load_state_dict(base.state_dict() | load_file(FIXTURES / f"styles_v1/{name}.safetensors"))
    return load_style(style.eval())
