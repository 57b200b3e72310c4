"""The average face, and how far real faces stray from it. Proportions are logs, as `measure` gives them."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from ctlgan_hub import pretrained
from ctlgan_hub.faces.proportions import CUES, PROPORTIONS

_BLUR = 0.02  # of any proportion; without it, a slip of the landmarks would seem very strange
_FURTHEST_CUE = 0.005  # the share of faces beyond each end of a cue's range


class AverageFace(NamedTuple):
    """
    Attributes:
        mean: Of the proportions and then the cues.
        slopes: [cues, proportions]: what pose and expression do to each proportion.
        cue_range: [2, cues], over which that is known.
        covariance: Of the proportions, once that is taken out.
        neck: The median of `neck_widths`.
    """

    mean: Tensor
    slopes: Tensor
    cue_range: Tensor
    covariance: Tensor
    neck: Tensor

    @classmethod
    def fit(cls, measures: Tensor, weights: Tensor, necks: Tensor) -> "AverageFace":
        """By least squares, with a weight for each face."""
        count, weights = len(PROPORTIONS), weights / weights.sum()
        joint = measures.T.cov(correction=0, aweights=weights)
        slopes = torch.linalg.solve(joint[count:, count:], joint[count:, :count])
        cue_range = measures[:, count:].quantile(torch.tensor([_FURTHEST_CUE, 1 - _FURTHEST_CUE]), 0)
        covariance = joint[:count, :count] - joint[:count, count:] @ slopes
        return cls(weights @ measures, slopes, cue_range, covariance, necks.nanmedian())

    def save(self, file: Path) -> None:
        fields = (f'"{name}": {x.double().round(decimals=7).tolist()}' for name, x in self._asdict().items())
        file.write_text("{\n  " + ",\n  ".join(fields) + "\n}\n")

    def departures(self, measures: Tensor) -> Tensor:
        """Each face's proportions, less those of the average face in the same pose and with the same expression."""
        sizes = [len(PROPORTIONS), len(CUES)]
        (proportions, cues), (usual, usual_cues) = measures.split(sizes, 1), self.mean.to(measures).split(sizes)
        cues = cues.clamp(*self.cue_range.to(measures))
        return proportions - usual - (cues - usual_cues) @ self.slopes.to(measures)

    def strangeness(self, departures: Tensor) -> Tensor:
        """Mahalanobis distances, scaled so that real faces are near 1."""
        precision = (self.covariance + _BLUR**2 * torch.eye(len(PROPORTIONS))).inverse()
        return (departures @ precision.to(departures) * departures).mean(-1).sqrt()


@cache
@torch.inference_mode(False)
def slopes_on(given: tuple[str, ...]) -> Tensor:
    """[given, proportions]: the departures that go with each of the `given` ones, in real faces."""
    rows, covariance = [PROPORTIONS.index(name) for name in given], average_face().covariance
    return torch.linalg.solve(covariance[rows][:, rows], covariance[rows])


@cache
@torch.inference_mode(False)
def average_face() -> AverageFace:
    stored = json.loads(pretrained.AVERAGE_FACE.read_text())
    return AverageFace(**{name: torch.tensor(values) for name, values in stored.items()})
