"""A whole drawing: lines, strands and shading, in the marks of one style."""

import torch
from torch import Tensor

from ctlgan_hub.pen import screens, tones
from ctlgan_hub.pen.flow import smooth
from ctlgan_hub.pen.lines import draw_lines
from ctlgan_hub.pen.marks import Marks
from ctlgan_hub.pen.study import Study
from ctlgan_hub.pictures.geometry import resize, size_of
from ctlgan_hub.pictures.tensors import ramp

_PENCIL = (0.17, 0.33)  # the share of even greys at which marks begin to soften, and are all pencil
_STIPPLED = 0.45
_EDGE = 0.15  # of a screen's range, over which a mark's edge fades


def _screened(tone: Tensor, screen: Tensor, softness: float) -> Tensor:
    marked = ramp(tone * (1 + 2 * _EDGE) - screen, 0, 2 * _EDGE)
    return marked.lerp(tone.clamp(0, 1), softness)


def ink_in(study: Study, draft: Tensor, marks: Marks, seed: int) -> Tensor:
    """Go over a generator's `draft`. Both are in [-1, 1], with white paper."""
    source, unit, light = torch.Generator().manual_seed(seed), study.unit, study.light
    pencil = float(ramp(torch.tensor(marks.soft), *_PENCIL))
    darkness = 1 - pencil * (1 - marks.darkness)
    draft = ((1 - resize(draft, size_of(study.parts), "bicubic")) / 2 / darkness).clamp(0, 1)
    width = min(2.6 * marks.width * marks.darkness**2, 4 + 1.2 * marks.width) + pencil
    spacing = 2.2 * unit * (width / 4) ** 0.5

    seeds = screens.noise(light, spacing, source) + 6 * (light - smooth(light, 3))
    strands = screens.strands(seeds, study.locks, spacing, unit)
    hair = _screened(tones.hair_tone(study, draft, marks).maximum(tones.accents(study)), strands, 0.55 * pencil)
    if marks.stipple > _STIPPLED:
        screen = screens.stipple(size_of(light), 2.4 * spacing, source).to(light)
    else:
        screen = screens.rulings(study.whole(14 * smooth(study.half_light, 10)), 3.4 * spacing)
    shading = _screened(tones.shade(study, draft, marks), screen, 0.85 * pencil)
    lines = draw_lines(study, draft, width) * (1 - 0.35 * pencil)
    ink = 1 - (1 - hair) * (1 - shading) * (1 - lines)
    if pencil:
        ink += 0.2 * pencil * screens.noise(light, 1.6, source) * ink * (1.1 - ink)
    return 1 - 2 * darkness * ink.clamp_(0, 1)
