"""Joining pieces that carry on from one another, through forks and across small gaps, into long strokes."""

import numpy as np
from scipy.spatial import KDTree

from ctlgan_hub.vectors.lines import Lines

_STRAIGHT = 0.7  # the cosine of the sharpest turn at a join
_TOUCHING = 1.5  # pixels; across a wider gap, both pieces must also point at each other


def joined(lines: Lines, gap: float) -> Lines:
    """`lines` are of neighbouring pixels."""
    pieces, partner = lines.each(), _partners(lines, gap)
    left, strokes = set(range(len(pieces))), []
    loose = [end for end in range(2 * len(pieces)) if end not in partner]
    for start in [*loose, *partner]:  # what is left after the loose ends is rings
        stroke, end = [], start
        while end // 2 in left:
            left.remove(end // 2)
            stroke.append(pieces[end // 2][:: -1 if end % 2 else 1])
            end = partner.get(end ^ 1, end)
        if stroke:
            strokes.append(np.concatenate(stroke))
    return Lines.of(strokes)


def _partners(lines: Lines, gap: float) -> dict[int, int]:
    """The end that each end goes on to, the straightest first. Line `i` has the ends `2i` and `2i + 1`."""
    firsts, lasts, points = lines.bounds[:-1], lines.bounds[1:] - 1, lines.points @ np.array([1, 1j])
    inward = np.minimum(lasts - firsts, round(gap))
    ends, inner = np.stack([firsts, lasts], 1).ravel(), np.stack([firsts + inward, lasts - inward], 1).ravel()
    headings = np.sign(points[ends] - points[inner])
    a, b = KDTree(lines.points[ends]).query_pairs(gap, output_type="ndarray").T
    across = points[ends[b]] - points[ends[a]]
    straightness = -(headings[a] * headings[b].conj()).real
    aim = np.minimum((headings[a] * np.sign(across).conj()).real, -(headings[b] * np.sign(across).conj()).real)
    fits = (straightness > _STRAIGHT) & ((np.abs(across) < _TOUCHING) | (aim > _STRAIGHT))
    order = np.argsort((np.abs(across) / gap - straightness)[fits], kind="stable")
    partner: dict[int, int] = {}
    for one, other in np.stack([a, b], 1)[fits][order].tolist():
        if one not in partner and other not in partner:
            partner[one], partner[other] = other, one
    return partner
