"""Publishing every built-in model under one organisation."""

from collections.abc import Iterator
from functools import partial

from ctlgan_hub.hub.push import Version, push
from ctlgan_hub.pipelines.drawing import DrawingPipeline
from ctlgan_hub.pretrained import built_in_styles
from ctlgan_hub.styles.load import load_base, load_style


def publish(org: str, *, tag: str | None = None, private: bool = True, token: str | None = None) -> Iterator[Version]:
    """Push each model as `org/ctlgan-NAME`. The encoder goes first and once, and the others pin it."""
    send = partial(push, tag=tag, private=private, token=token)
    drawing, (encoder, base) = DrawingPipeline.from_pretrained(), load_base()
    base.pair_with(encoder)

    yield (shared := send(encoder, f"{org}/ctlgan-encoder", half=True))
    pins = {"encoder": str(shared)}
    yield send(base, f"{org}/ctlgan-base", pins=pins, half=True)
    for name in built_in_styles():
        yield send(load_style(name), f"{org}/ctlgan-{name}", pins=pins, half=True)

    shares_encoder = drawing.generator.config.encoder_fingerprint == encoder.fingerprint()
    yield (bank := send(drawing.bank, f"{org}/ctlgan-style-bank"))
    yield (generator := send(drawing.generator, f"{org}/ctlgan-drawing-generator", pins=pins if shares_encoder else {}))
    yield send(drawing, f"{org}/ctlgan-drawing", pins={"bank": str(bank), "generator": str(generator)})
