"""A whole drawing: lines, strands and shading, in the marks of one style."""

import cv2
import numpy as np

from ctlgan_hub.pen import screens, tones
from ctlgan_hub.pen.flow import Flow
from ctlgan_hub.pen.lines import draw_lines
from ctlgan_hub.pen.maps import Map, box_of, doubled, lerp, ramp, resized, smooth, without_specks
from ctlgan_hub.pen.nib import Nib
from ctlgan_hub.pen.study import Study, twice

_EDGE = 0.15  # of a screen's range, over which a mark's edge fades
_OWN_STRANDS = 6  # what the photo's fine detail counts for in the strands, beside noise
_DOT_SPACING, _RULED_SPACING = 5.2, 3.0
_SHADE_RELIEF, _FACE_RELIEF = 16, 36  # how far light, and the dome of the face, bend rulings
_LEAST_ACCENT = 45  # pixels
_MARGIN = 12  # around a part that is drawn by itself, at half size


def ink_in(study: Study, draft: Map, nib: Nib, seed: int) -> Map:
    """Go over a generator's `draft`, which has any size. Both are ink, from 0 to 1."""
    source, shape = np.random.default_rng(seed), study.light.shape
    draft = (resized(draft, study.depth.shape, cv2.INTER_CUBIC) / nib.darkness).clip(0, 1)
    seeds, screen = screens.noise(shape, study.unit * nib.spacing, source), _shading_screen(study, nib, source)
    ink, box = np.zeros(shape, np.float32), box_of(study.masks.background < 0.9, _MARGIN)
    ink[twice(box)] = _sitter(study.within(box), draft[box], nib, seeds[twice(box)], screen[twice(box)])
    if nib.pencil:  # the tooth of the paper
        ink += 0.2 * nib.pencil * screens.noise(shape, 1.6, source) * ink * (1.1 - ink)
    return nib.darkness * ink.clip(0, 1)


def _sitter(study: Study, draft: Map, nib: Nib, seeds: Map, screen: Map) -> Map:
    seeds = seeds + _OWN_STRANDS * (study.light - doubled(study.half_light))
    strands = screens.strands(seeds, Flow(doubled(study.locks)), study.unit * nib.spacing, study.unit)
    hair, clothes = tones.hair_tone(study, draft, nib), tones.clothes_tone(study, draft, nib)
    skin = tones.skin_tone(study, nib)
    is_ruled = nib.engraved > 0.5 or nib.pencil > 0.5
    stroked, shaded = map(doubled, (hair, skin + clothes) if is_ruled else (hair + clothes, skin))
    if nib.stippled:
        stroked, shaded = 0.35 * stroked, shaded + 0.85 * _screened(stroked, strands, 0.6)
    paper = 1 - _screened(stroked, strands, 0.62 * nib.pencil)
    paper *= 1 - _screened(shaded, screen, 0.6 * nib.pencil)
    features = draw_lines(study, draft, nib.width) * (1 - 0.3 * nib.pencil)
    box = box_of(study.masks.face > 0.1, _MARGIN)
    face = features[twice(box)]
    np.maximum(face, _accents(study.within(box), strands[twice(box)], nib), out=face)
    return 1 - paper * (1 - features)


def _screened(tone: Map, screen: Map, softness: float) -> Map:
    marked = ramp(tone * (1 + 2 * _EDGE) - screen, 0, 2 * _EDGE)
    return lerp(marked, tone.clip(0, 1), softness) if softness else marked


def _shading_screen(study: Study, nib: Nib, source: np.random.Generator) -> Map:
    if nib.stippled:
        return screens.stipple(study.light.shape, _DOT_SPACING * study.unit, source)
    relief = _SHADE_RELIEF * smooth(study.half_light, 10)
    relief += _FACE_RELIEF * nib.engraved * smooth(study.masks.face + study.masks.lips, 30 * study.unit)
    relief += 0.7 * (1 - nib.engraved) * screens.noise(relief.shape, 9, source)
    return screens.rulings(doubled(study.unit * relief), _RULED_SPACING * study.unit * nib.spacing)


def _accents(study: Study, strands: Map, nib: Nib) -> Map:
    """Brows get strands, but eyes and teeth keep their greys: a screen would break them up."""
    accents = tones.accents(study, nib)
    accents = lerp(_screened(accents, strands, 0.5 * nib.pencil), accents, doubled(study.features))
    return without_specks(accents, accents, _LEAST_ACCENT * study.unit**2)
