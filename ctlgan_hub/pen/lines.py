"""Lines: the crests of a photo's dark ridges, drawn at the pen's width where the draft or an outline asks for them."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from ctlgan_hub.pen.flow import smooth
from ctlgan_hub.pen.study import Part, Study
from ctlgan_hub.pictures.geometry import resize, size_of
from ctlgan_hub.pictures.tensors import ramp

_JOINING = (7, 4, 2)  # steps along the flow, which close a line's gaps
_PRESSURE = (0.012, 0.11)  # the heights of a ridge at which its line begins, and has its full width
_DRAFTED = (0.002, 0.015)  # the same, at which the draft asks for a line
_UNASKED = 0.5  # the share of its height that a ridge keeps where the draft has no line
_NOSE = 1.15  # and on the nose, which a face cannot do without, however softly it is lit
_LEAST_LINE = 10  # pixels of a line at full pressure: a smaller mark is a speck
_FINE_PEN = 4.0  # a wider one also passes over fine detail


def _ridges(ink: Tensor, scale: float) -> Tensor:
    """A difference of Gaussians."""
    near = smooth(ink, scale)
    return near - smooth(near, 1.5 * scale)


def _heights(study: Study, draft: Tensor, scale: float) -> Tensor:
    """An outline and the photo's edge beside it are both taken broadly, so that they make one line and not two."""
    person = 1 - study.mask(Part.BACKGROUND)
    outlined = ramp(smooth(study.outlines, 2), 0.05, 0.4) * (1 - study.features)
    drafted = _ridges(draft, 1.3 * scale)
    asked = _UNASKED + (1 - _UNASKED) * ramp(smooth(drafted.relu(), 2), *_DRAFTED)
    asked = asked.maximum(_NOSE * study.nose) * person
    broad = _ridges(-study.half_light, 1.6 * scale) * asked.maximum(outlined) * (0.4 + 0.8 * outlined)
    broad += 0.3 * drafted * (1 - outlined) * (1 - study.features) * person
    broad += 0.5 * _ridges(study.outlines, 1.3 * scale) * (1 - study.features)
    fine = _ridges(-study.light, 1.6 * scale) * study.whole(2.2 * asked * (1 - 0.6 * outlined) + study.features)
    return study.edges.along(fine + resize(broad, size_of(fine), "bicubic"), [study.unit * x for x in _JOINING])


def without_specks(ink: Tensor, weights: Tensor, least: float) -> Tensor:
    """Without the marks whose `weights` add up to less than `least`. So a faint stretch of a firm line stays."""
    inked = ink[0, 0].cpu().numpy() > 0.03
    labels = ndimage.label(inked, np.ones((3, 3)))[0][inked]
    inked[inked] = (np.bincount(labels, weights[0, 0].cpu().numpy()[inked]) > least)[labels]
    return ink * torch.from_numpy(inked).to(ink.device)


def draw_lines(study: Study, draft: Tensor, width: float) -> Tensor:
    """Ink, from 0 to 1. A line tapers as its ridge sinks. Hair has strands instead."""
    scale = study.unit * max(width / _FINE_PEN, 1) ** 0.6
    heights = _heights(study, draft, scale)
    hairy = study.mask(Part.HAIR).maximum(0.9 * study.beard + 0.8 * study.brows)
    pressure = ramp(heights * study.whole(1 - hairy), *_PRESSURE)
    reach = (study.unit * width / 2 * study.whole(1 - 0.4 * study.features) + 0.5) * pressure.sqrt()
    lines = (reach - study.edges.from_crest(heights, 1.5 * scale)).clamp_(0, 1)
    return without_specks(lines, lines * pressure, _LEAST_LINE * study.unit**2 * width)
