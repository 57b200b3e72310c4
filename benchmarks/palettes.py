"""Whether seeds agree on a style's palette, and how near it is to that after five seconds of training."""

import argparse
import copy
from itertools import combinations

import numpy as np
from skimage.color import rgb2lab

from ctlgan_hub import Decoder, PortraitPipeline, adapt
from ctlgan_hub.pictures.read import Source, list_pictures
from ctlgan_hub.trainers.adaptation.trainer import StyleProgress

SEEDS, PREVIEW = 3, 5.0


def palette(style: Decoder, photos: list[Source]) -> np.ndarray:
    """The mean L*a*b* colour of each cell of a 4 x 4 grid over the portraits, in the style's own colouring."""
    portraits = PortraitPipeline.from_style(style)(photos, aligned=True, size=256, keep_tone=0, shape=0).images
    return rgb2lab(np.array(portraits)).reshape(-1, 4, 64, 4, 64, 3).mean((0, 2, 4))


def learned(artwork: str, seed: int, photos: list[Source]) -> tuple[np.ndarray, np.ndarray]:
    """The preview's palette, and the finished style's."""
    previews: list[Decoder] = []

    def keep(progress: StyleProgress) -> None:
        if progress.seconds <= PREVIEW or not previews:
            previews[:] = [copy.deepcopy(progress.decoder)]

    style = adapt(artwork, seed=seed, on_step=keep, progress=False)
    return palette(previews[0], photos), palette(style, photos)


def difference(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.linalg.norm(first - second, axis=2).mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("artwork")
    parser.add_argument("--photos", required=True, help="a folder of aligned faces, of which twelve are used")
    flags = parser.parse_args()
    faces = list_pictures(flags.photos)[:12]
    runs = [learned(flags.artwork, seed, faces) for seed in range(SEEDS)]
    between = [difference(first[1], second[1]) for first, second in combinations(runs, 2)]
    unlearned = palette(PortraitPipeline.from_style().decoder, faces)
    print("delta E between seeds:", np.round(between, 1))
    print("from the preview:", np.round([difference(*run) for run in runs], 1))
    print("from the photos:", np.round([difference(unlearned, run[1]) for run in runs], 1))
