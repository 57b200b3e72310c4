"""Pictures from random z, which need no photo and no encoder."""

from collections.abc import Iterable, Iterator

import torch
from PIL import Image

from ctlgan_hub.devices import choose_device
from ctlgan_hub.errors import CtlganError
from ctlgan_hub.pictures.tensors import to_pictures
from ctlgan_hub.pipelines.look import Look
from ctlgan_hub.styles.load import Style, load_style


@torch.no_grad()
def sample(
    style: Style | None = None,
    seeds: Iterable[int] = range(8),
    truncation: float = 0.7,
    *,
    base: Style | None = None,
    device: torch.device | str | None = None,
) -> Iterator[Image.Image]:
    """One picture for each seed, from a style or else a base. A seed shows the same subject in a base and its styles.

    `truncation` runs from 0, the average picture, to 1, the decoder's whole variety.

    Example:
        >>> next(sample("sketch", [3])).save("stranger.png")
    """
    if not 0 <= truncation <= 1:
        raise CtlganError(f"truncation must be from 0 to 1, not {truncation}")
    decoder = load_style(style, base).to(choose_device(device))
    checked = (Look(seed=seed).seed for seed in seeds)
    for picture in decoder.sample(checked, truncation):
        yield to_pictures(picture)[0]
