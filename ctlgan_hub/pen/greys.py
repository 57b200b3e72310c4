"""Giving a drawing its reference's share of mid-greys, whether the sitter's hair is black, brown or fair."""

import math

import numpy as np

from ctlgan_hub.pen.maps import Map, doubled
from ctlgan_hub.pen.marks import is_grey
from ctlgan_hub.pen.nib import Nib
from ctlgan_hub.pen.screens import screened
from ctlgan_hub.pen.study import Study
from ctlgan_hub.pictures.tensors import ramp

_CONTRASTS = np.geomspace(0.7, 2.6, 10).tolist()  # with any less, hair is flat; with any more, it is blotched
_LAST_STRANDS = (0.17, 0.9)  # no tone is pushed past these, so that fair hair and black hair keep their strands
_RELUCTANCE = 0.01  # the error in the share of greys that is borne rather than change the contrast by a factor of e
_USUAL_SITTER = 0.48  # the share of a reference's frame that its sitter takes, with skin counted at half
_CELL, _STRIDE = 4, 16  # pixels: marks merge into a grey in a cell, and only one cell in a stride is looked at


def steepened(tone: Map, contrast: float) -> Map:
    """Away from mid grey or, under 1, towards it. Paper and black stay."""
    tone = ramp(tone, 0.002, 1)
    ink = tone**contrast
    steep = ink / (ink + (1 - tone) ** contrast)
    return np.minimum(np.maximum(steep, np.minimum(tone, _LAST_STRANDS[0])), np.maximum(tone, _LAST_STRANDS[1]))


def _cells(maps: Map) -> Map:
    """[pixels of a cell, cells]."""
    cells = np.lib.stride_tricks.sliding_window_view(maps, (_CELL, _CELL))[::_STRIDE, ::_STRIDE]
    return cells.transpose(2, 3, 0, 1).reshape(_CELL**2, -1)


def contrast_for(study: Study, tone: Map, strands: Map, paper: Map, nib: Nib) -> float:
    """That at which `tone`, in strands on what is left of the `paper`, comes nearest to the greys that are wanted."""
    wanted = nib.greys * (1 - study.masks.background - study.bare_skin / 2).mean() / _USUAL_SITTER
    tone, strands, paper = map(_cells, (doubled(tone), strands, paper))

    def cost(contrast: float) -> float:
        ink = 1 - paper * (1 - screened(steepened(tone, contrast), strands, 0.6 * nib.pencil))
        return abs(is_grey(nib.darkness * ink.mean(0)).mean() - wanted) + _RELUCTANCE * abs(math.log(contrast))

    return min(_CONTRASTS, key=cost)
