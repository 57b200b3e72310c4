"""The order in which a pen draws its strokes."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

_NEAR = 12  # ends that are tried before all are searched


def routed(strokes: Sequence[np.ndarray], reach: float) -> list[np.ndarray]:
    """From the origin, always on to the nearest end. The pen stays down across a gap of up to `reach`."""
    if not strokes:
        return []
    ends = np.array([(stroke[0], stroke[-1]) for stroke in strokes]).reshape(-1, 2)
    near = KDTree(ends).query(ends, min(_NEAR, len(ends)))[1].tolist()
    places, free = ends @ np.array([1, 1j]), np.ones(len(ends), bool)
    runs: list[list[np.ndarray]] = []
    candidates: list[int] = []
    here = 0j
    for _ in strokes:
        end = next((x for x in candidates if free[x]), None)
        if end is None:
            left = np.flatnonzero(free)
            end = int(left[np.abs(places[left] - here).argmin()])
        if not runs or abs(places[end] - here) > reach:
            runs.append([])
        runs[-1].append(strokes[end // 2][:: -1 if end % 2 else 1])
        other = end ^ 1
        free[end] = free[other] = False
        here, candidates = places[other], near[other]
    return [np.concatenate(run) for run in runs]
