"""A whole drawing: lines, strands and shading, in the marks of one style."""

import torch
from torch import Tensor

from ctlgan_hub.pen import screens, tones
from ctlgan_hub.pen.flow import smooth
from ctlgan_hub.pen.lines import draw_lines, without_specks
from ctlgan_hub.pen.nib import Nib
from ctlgan_hub.pen.study import Part, Study
from ctlgan_hub.pictures.geometry import resize, size_of
from ctlgan_hub.pictures.tensors import ramp

_EDGE = 0.15  # of a screen's range, over which a mark's edge fades
_OWN_STRANDS = 6  # what the photo's fine detail counts for in the strands, beside noise
_DOT_SPACING, _RULED_SPACING = 5.2, 3.0
_SHADE_RELIEF, _FACE_RELIEF = 16, 36  # how far light, and the dome of the face, bend rulings
_LEAST_ACCENT = 45  # pixels


def ink_in(study: Study, draft: Tensor, nib: Nib, seed: int) -> Tensor:
    """Go over a generator's `draft`. Both are in [-1, 1], with white paper."""
    source, light, spacing = torch.Generator().manual_seed(seed), study.light, study.unit * nib.spacing
    draft = ((1 - resize(draft, size_of(study.parts), "bicubic")) / 2 / nib.darkness).clamp(0, 1)
    seeds = screens.noise(light, spacing, source) + _OWN_STRANDS * (light - study.whole(study.half_light))
    strands = screens.strands(seeds, study.locks, spacing, study.unit)

    hair, clothes = tones.hair_tone(study, draft, nib), tones.clothes_tone(study, draft, nib)
    skin = tones.skin_tone(study, nib)
    is_ruled = nib.engraved > 0.5 or nib.pencil > 0.5
    stroked, shaded = map(study.whole, (hair, skin + clothes) if is_ruled else (hair + clothes, skin))
    if nib.stippled:
        stroked, shaded = 0.35 * stroked, shaded + 0.85 * _screened(stroked, strands, 0.6)
    paper = 1 - _screened(stroked, strands, 0.62 * nib.pencil)
    paper *= 1 - _screened(shaded, _shading_screen(study, nib, source), 0.6 * nib.pencil)
    paper *= 1 - _features(study, draft, strands, nib)

    ink = 1 - paper
    if nib.pencil:  # the tooth of the paper
        ink += 0.2 * nib.pencil * screens.noise(light, 1.6, source) * ink * (1.1 - ink)
    return 1 - 2 * nib.darkness * ink.clamp_(0, 1)


def _screened(tone: Tensor, screen: Tensor, softness: float) -> Tensor:
    marked = ramp(tone * (1 + 2 * _EDGE) - screen, 0, 2 * _EDGE)
    return marked.lerp_(tone.clamp(0, 1), softness)


def _shading_screen(study: Study, nib: Nib, source: torch.Generator) -> Tensor:
    if nib.stippled:
        return screens.stipple(size_of(study.light), _DOT_SPACING * study.unit, source).to(study.light)
    relief = _SHADE_RELIEF * smooth(study.half_light, 10)
    relief += _FACE_RELIEF * nib.engraved * smooth(study.mask(Part.FACE, Part.LIPS), 30 * study.unit)
    relief += 0.7 * (1 - nib.engraved) * screens.noise(relief, 9, source)
    return screens.rulings(study.whole(study.unit * relief), _RULED_SPACING * study.unit * nib.spacing)


def _features(study: Study, draft: Tensor, strands: Tensor, nib: Nib) -> Tensor:
    """Lines and accents. Brows get strands, but eyes and teeth keep their greys: a screen would break them up."""
    accents = tones.accents(study, nib)
    accents = _screened(accents, strands, 0.5 * nib.pencil).lerp_(accents, study.whole(study.features))
    accents = without_specks(accents, accents, _LEAST_ACCENT * study.unit**2)
    return accents.maximum(draw_lines(study, draft, nib.width) * (1 - 0.3 * nib.pencil))
