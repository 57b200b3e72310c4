"""A whole drawing: lines, strands and shading, in the marks of one style."""

import cv2
import numpy as np

from ctlgan_hub.pen import screens, tones
from ctlgan_hub.pen.features import draw_features
from ctlgan_hub.pen.flow import Flow
from ctlgan_hub.pen.greys import contrast_for, steepened
from ctlgan_hub.pen.lines import draw_lines
from ctlgan_hub.pen.maps import Map, doubled, lerp, resized, smooth
from ctlgan_hub.pen.nib import Nib
from ctlgan_hub.pen.screens import screened
from ctlgan_hub.pen.study import Study, half_of
from ctlgan_hub.pictures.tensors import ramp

_OWN_STRANDS = 6  # what the photo's fine detail counts for in the strands of hair, beside noise
_DOT_SPACING, _RULED_SPACING, _WIDEST_RULING = 5.2, 3.0, 7.0
_SHADE_RELIEF, _FACE_RELIEF = 16, 36  # how far light, and the dome of the face, bend rulings


def ink_in(study: Study, draft: Map, nib: Nib, seed: int) -> Map:
    """Go over a generator's `draft`, which has any size. Both are ink, from 0 to 1.

    Chance is drawn for the whole sheet, so that the strokes do not depend on where exactly the sitter ends.
    """
    source, shape = np.random.default_rng(seed), study.light.shape
    draft = (resized(draft, study.depth.shape, cv2.INTER_CUBIC) / nib.darkness).clip(0, 1)
    fine = screens.noise(shape, study.unit * nib.spacing**0.5, source)
    seeds = screens.noise(shape, study.unit * nib.spacing, source)
    seeds += _OWN_STRANDS * (study.light - doubled(study.half_light))
    seeds = lerp(seeds, fine, doubled(ramp(study.bare_skin, 0.4, 1)))
    screen, ink = _shading_screen(study, nib, source), np.zeros(shape, np.float32)
    sitter, box = study.around(study.masks.background < 0.9)
    ink[box] = _sitter(sitter, draft[half_of(box)], seeds[box], screen[box], nib)
    if nib.pencil:  # the tooth of the paper
        ink += 0.2 * nib.pencil * fine[::-1] * ink * (1.1 - ink)
    return nib.darkness * ink.clip(0, 1)


def _sitter(study: Study, draft: Map, seeds: Map, screen: Map, nib: Nib) -> Map:
    strands = screens.strands(seeds, Flow(doubled(study.locks)), study.unit * nib.spacing, study.unit)
    lines = draw_lines(study, draft, nib.width) * (1 - 0.3 * nib.pencil)
    face, box = study.around(study.masks.face > 0.1)
    lines[box] = np.maximum(lines[box], draw_features(face, strands[box], nib))

    hair, clothes = tones.hair_tone(study, draft, nib), tones.clothes_tone(study, draft, nib)
    skin, is_ruled = tones.skin_tone(study, nib), nib.engraved > 0.5 or nib.pencil > 0.5
    stroked, shaded = (hair, doubled(skin + clothes)) if is_ruled else (hair + clothes, doubled(skin))
    if nib.stippled:
        stroked, shaded = 0.35 * stroked, shaded + 0.85 * screened(doubled(stroked), strands, 0.6)
    paper = (1 - lines) * (1 - screened(shaded, screen, 0.6 * nib.pencil))
    if not nib.stippled:
        stroked = steepened(stroked, contrast_for(study, stroked, strands, paper, nib))
    return 1 - paper * (1 - screened(doubled(stroked), strands, 0.6 * nib.pencil))


def _shading_screen(study: Study, nib: Nib, source: np.random.Generator) -> Map:
    if nib.stippled:
        return screens.stipple(study.light.shape, _DOT_SPACING * study.unit, source)
    relief = _SHADE_RELIEF * smooth(study.half_light, 10)
    relief += _FACE_RELIEF * nib.engraved * smooth(study.masks.face + study.masks.lips, 30 * study.unit)
    relief += 0.7 * (1 - nib.engraved) * screens.noise(relief.shape, 9, source)
    return screens.rulings(doubled(study.unit * relief), study.unit * min(_RULED_SPACING * nib.spacing, _WIDEST_RULING))
