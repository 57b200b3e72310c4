"""Lines: the crests of a photo's dark ridges, drawn at the pen's width where the draft or an outline asks for them."""

import cv2
import numpy as np

from ctlgan_hub.pen.flow import Flow
from ctlgan_hub.pen.maps import Map, doubled, resized, ridges, smooth, without_specks
from ctlgan_hub.pen.study import Study
from ctlgan_hub.pictures.tensors import ramp

_JOINING = (6.5, 2.3)  # steps along the flow, which close a line's gaps
_PRESSURE = (0.012, 0.11)  # the heights of a ridge at which its line begins, and has its full width
_DRAFTED = (0.002, 0.015)  # the same, at which the draft asks for a line
_UNASKED = 0.65  # the share of its height that a ridge keeps where the draft has no line
_NOSE = 1.15  # and on the nose, which a face cannot do without, however softly it is lit
_LEAST_LINE = 10  # pixels of a line at full pressure: a smaller mark is a speck
_FINE_PEN = 4.0  # a wider one also passes over fine detail


def _heights(study: Study, draft: Map, scale: float) -> Map:
    """An outline and the photo's edge beside it are both taken broadly, so that they make one line and not two."""
    person, plain = 1 - study.masks.background, 1 - study.features
    outlined = ramp(smooth(study.outlines, 2), 0.05, 0.4) * plain
    drafted = ridges(draft, 1.3 * scale)
    asked = _UNASKED + (1 - _UNASKED) * ramp(smooth(drafted.clip(0, 1), 2), *_DRAFTED)
    asked = np.maximum(asked, _NOSE * study.masks.nose) * person
    broad = ridges(-study.half_light, 1.6 * scale) * np.maximum(asked, outlined) * (0.4 + 0.8 * outlined)
    broad += 0.3 * drafted * (1 - outlined) * plain * person
    broad += 0.5 * ridges(study.outlines, 1.3 * scale) * plain
    fine = ridges(study.light, 1.6 * scale) * doubled(2.2 * asked * (1 - 0.6 * outlined) + study.features)
    return resized(broad, fine.shape, cv2.INTER_CUBIC) - fine


def draw_lines(study: Study, draft: Map, width: float) -> Map:
    """Ink, from 0 to 1. A line tapers as its ridge sinks, and is finer in the face. Hair has strands instead."""
    scale, flow, masks = study.unit * max(width / _FINE_PEN, 1) ** 0.6, Flow(doubled(study.edges)), study.masks
    heights = flow.along(_heights(study, draft, scale), [study.unit * x for x in _JOINING])
    hairy = np.maximum(masks.hair, 0.9 * masks.beard + 0.8 * masks.brows)
    pressure = ramp(heights * doubled((1 - hairy) * (1 - 0.8 * ramp(masks.eyes + masks.mouth, 0.1, 0.6))), *_PRESSURE)
    share = (1 - 0.3 * study.features) * (1 - 0.35 * (masks.face + masks.lips))
    reach = doubled(study.unit * width / 2 * share + 0.5) * np.sqrt(pressure)
    lines = (reach - flow.from_crest(heights, 1.5 * scale)).clip(0, 1)
    return without_specks(lines, lines * pressure, _LEAST_LINE * study.unit**2 * width)
