"""The face, in finer marks than the rest: the hollows that model it, its eyes and its teeth."""

import cv2
import numpy as np

from ctlgan_hub.pen.flow import Flow
from ctlgan_hub.pen.maps import Map, doubled, lerp, ridges, smooth, smooth_within, without_specks
from ctlgan_hub.pen.nib import Nib
from ctlgan_hub.pen.screens import screened
from ctlgan_hub.pen.study import Study
from ctlgan_hub.pictures.tensors import ramp

# Each pair is where something begins, and where it is whole.
_HOLLOW = (-0.015, 0.57)  # of the light that a place lacks beside the skin around it
_ACCENT = (0.2, 0.53)  # the same, in a style whose rulings model the face
_OWN_INK = (0.07, 0.85)  # of the way from the brightest of an eye or a mouth to its darkest
_GAP = (0.01, 0.11)  # of the light that is lost between two teeth
_EYE_RANGE, _MOUTH_RANGE = 0.25, 0.9  # the least from brightest to darkest; gums are not as black as a pupil
_NEAR = 14  # pixels at half size, within which an eye or a mouth has one light
_LEAST_STROKE, _LEAST_GAP = 30, 8  # pixels


def draw_features(study: Study, strands: Map, nib: Nib) -> Map:
    """Hollows are shaded in strands. Eyes and teeth keep their greys: strands would break them up."""
    unit, masks = study.unit, study.masks
    light = Flow(doubled(study.edges)).along(smooth(study.light, 0.9 * unit), [2.4 * unit])
    tone = _hollows(study, light, nib)
    strokes = screened(tone, strands, 0)
    ink = lerp(without_specks(strokes, strokes, _LEAST_STROKE * unit**2), tone, 0.6 * nib.pencil)

    eyes, box = study.around(masks.eyes > 0.05)
    own = _against_its_own(eyes, light[box], eyes.masks.eyes, _EYE_RANGE)
    ink[box] = lerp(ink[box], own, doubled(ramp(smooth(eyes.masks.eyes, 1.5), 0.1, 0.5)))
    mouth, box = study.around(masks.mouth > 0.2)
    own = np.maximum(_against_its_own(mouth, light[box], mouth.masks.mouth, _MOUTH_RANGE), _gaps(mouth, nib))
    ink[box] = lerp(ink[box], own, doubled(ramp(mouth.masks.mouth, 0.2, 0.7)))
    return ink


def _hollows(study: Study, light: Map, nib: Nib) -> Map:
    """What is darker than the skin around it, from a cheek's fold to lashes, nostrils and the rims of glasses."""
    skin = study.bare_skin * (1 - study.features) * (1 - study.masks.brows)
    wide, close = (smooth_within(study.half_light, skin, x * study.unit**2) for x in (30, 9))
    lack = doubled((wide + close) / 2) - light
    tone = np.maximum((1 - nib.engraved) * ramp(lack, *_HOLLOW), ramp(lack, *_ACCENT))
    return tone * doubled(ramp(study.bare_skin * (study.masks.face + study.masks.lips), 0.4, 1))


def _against_its_own(study: Study, light: Map, mask: Map, least_range: float) -> Map:
    """Ink in an eye or a mouth, whose brightest part is paper in any shadow."""
    near = _NEAR * study.unit**2
    mean = smooth_within(study.half_light, mask, near)
    away = study.half_light - mean
    above, below = (smooth_within(away, mask * ramp(away, 0, x), near) for x in (0.5, -0.5))
    sharp = light + 1.5 * ridges(light, 1.2 * study.unit)
    return ramp((doubled(mean + above) - sharp) / doubled((above - below).clip(least_range, np.inf)), *_OWN_INK)


def _gaps(study: Study, nib: Nib) -> Map:
    """Thin lines between teeth: the upright valleys in what is bright in the mouth."""
    unit, mouth = study.unit, study.masks.mouth
    brighter = smooth(study.half_light, 1.5) - smooth_within(study.half_light, mouth, _NEAR * unit**2)
    teeth = ramp(mouth, 0.4, 0.9) * ramp(brighter, -0.15, 0)
    upright = cv2.GaussianBlur(study.light, (0, 0), 1.5 * unit, sigmaY=4 * unit**2)
    valleys = cv2.morphologyEx(upright, cv2.MORPH_BLACKHAT, np.ones((1, 2 * round(7 * unit**2) + 3))) * doubled(teeth)
    pressure = np.sqrt(ramp(valleys, *_GAP))
    across = Flow(np.full((*valleys.shape, 2), (1, 0), np.float32)).from_crest(valleys, 1)
    gaps = ((0.5 + 0.12 * unit * nib.width) * pressure + 0.3 - across).clip(0, 1) * pressure
    return without_specks(gaps, gaps, _LEAST_GAP * unit**2)
