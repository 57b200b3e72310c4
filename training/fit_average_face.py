"""Measure aligned photos with the built-in landmarker, and put their average face into the package."""

import argparse

import numpy as np
import torch

from ctlgan_hub import pretrained
from ctlgan_hub.errors import CtlganError, exit_on_error
from ctlgan_hub.faces.average import AverageFace
from ctlgan_hub.faces.landmarks import find_points
from ctlgan_hub.faces.neck import neck_widths
from ctlgan_hub.faces.proportions import facing, measure
from ctlgan_hub.faces.regions import cheek_brightness
from ctlgan_hub.pictures.read import list_pictures
from ctlgan_hub.pictures.tensors import to_tensor
from ctlgan_hub.trainers.data import TONES, balance, read_square

FEWEST_FACES = 100
NECK_EVERY = 8  # the parser is slow, and a median needs few faces


@torch.no_grad()
def fit(photos: list[str]) -> AverageFace:
    """Faces of rare skin tones count for more."""
    measures: list[torch.Tensor] = []
    necks, tones = [], []
    for picture in map(read_square, list_pictures(photos)):
        points, sure = find_points(face := to_tensor([picture]))
        if sure * facing(points) > 0.5:
            necks += [neck_widths(face, points)] if len(measures) % NECK_EVERY == 0 else []
            measures.append(measure(points))
            tones.append(min(int(cheek_brightness(picture) * TONES), TONES - 1))
    if len(measures) < FEWEST_FACES:
        raise CtlganError(
            f"an average needs {FEWEST_FACES} clear, aligned faces, and these photos have {len(measures)}"
        )
    weights = torch.from_numpy(balance(np.bincount(tones))[tones]).float()
    print(f"measured {len(measures)} faces")
    return AverageFace.fit(torch.cat(measures), weights, torch.cat(necks))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="+", help="folders of aligned faces")
    with exit_on_error():
        fit(parser.parse_args().photos).save(pretrained.AVERAGE_FACE)
