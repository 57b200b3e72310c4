"""From a public checkpoint to a base."""

import os
from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from torch import Tensor

from ctlgan_hub.convert.psp import encoder_from_psp
from ctlgan_hub.convert.stylegan2 import decoder_from_rosinality, discriminator_from_rosinality
from ctlgan_hub.errors import ModelError
from ctlgan_hub.hub.cards import CONVERTED
from ctlgan_hub.hub.checkpoints import read_checkpoint
from ctlgan_hub.models.ctlgan.encoder import Space
from ctlgan_hub.styles.base import Base


def convert_checkpoint(
    source: str | os.PathLike[str], *, faces: bool = True, space: Space | None = None, token: str | None = None
) -> Base:
    """Read a rosinality-format StyleGAN2 or a pSp or e4e checkpoint. The architecture comes from its tensors.

    Args:
        source: A file, or a Hub file as `org/name/path/to/file`.
        faces: Whether the generator draws aligned faces.
        space: Whether the encoder gives z+ or w+, which its tensors do not tell. By default, pSp's z+ and e4e's w+.
        token: For a private Hub repo.

    Example:
        >>> convert_checkpoint("550000.pt").save_pretrained("ffhq")
    """
    checkpoint = read_checkpoint(source, token)
    try:
        base = _base_of(checkpoint, space)
    except ModelError as error:
        raise ModelError(f"cannot convert {source}: {error}") from error
    base.decoder.register_to_config(faces=faces)
    for model in (base.decoder, base.encoder, base.discriminator):
        if model is not None:
            model.facts = {"origin": CONVERTED}
    return base


def _base_of(checkpoint: Mapping[Any, Any], space: Space | None) -> Base:
    flat = _tensors(checkpoint.get("state_dict", checkpoint))
    places = (_tensors(checkpoint.get("g_ema")), _tensors(checkpoint.get("g")), _under("decoder.", flat), flat)
    generator = next((state for state in places if "input.input" in state), None)
    if generator is None:
        raise ModelError("it holds no StyleGAN2 generator under g_ema, g or state_dict's decoder")
    decoder = decoder_from_rosinality(generator)
    if encoder := _under("encoder.", flat):
        kind = _options(checkpoint).get("encoder_type")
        decoder.pair_with(encoder_from_psp(encoder, _latent_average(checkpoint), space, kind))
    discriminator = _tensors(checkpoint.get("d"))
    return Base(decoder, discriminator_from_rosinality(discriminator) if discriminator else None)


def _latent_average(checkpoint: Mapping[Any, Any]) -> Tensor | None:
    """What pSp adds to its encoder's output, unless its options say that it did not."""
    average, added = checkpoint.get("latent_avg"), _options(checkpoint).get("start_from_latent_avg", True)
    return average if added and isinstance(average, Tensor) else None


def _options(checkpoint: Mapping[Any, Any]) -> dict[str, Any]:
    options = checkpoint.get("opts")
    return vars(options) if isinstance(options, Namespace) else options if isinstance(options, dict) else {}


def _tensors(state: object) -> dict[str, Tensor]:
    """A state dict's tensors, without the prefix that `DataParallel` gives them."""
    items = state.items() if isinstance(state, dict) else ()
    return {str(name).removeprefix("module."): x for name, x in items if isinstance(x, Tensor)}


def _under(prefix: str, state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return _tensors({name.removeprefix(prefix): x for name, x in state.items() if name.startswith(prefix)})
