"""How dark each place is to be, from 0 to 1. The draft says how much ink a part gets, and the photo where it goes."""

from ctlgan_hub.pen.flow import Flow
from ctlgan_hub.pen.maps import Map, doubled, lerp, mean_within, ramp, smooth, smooth_within
from ctlgan_hub.pen.nib import Nib
from ctlgan_hub.pen.study import Masks, Study

_OPEN, _CLOSED = 0.46, 0.86  # the darkest that a part is on the whole: in a style of greys, and in one of solid black
_CLOTHES = (0.12, 0.8)  # the tones at which they begin to be shaded, and are black
_FAINTEST_INK = (0.05, 0.12)


def _bare_skin(masks: Masks) -> Map:
    return (masks.face + masks.lips + masks.neck) * (1 - 0.9 * masks.beard)


def _mass(study: Study, draft: Map, mask: Map, nib: Nib) -> Map:
    """The tone of hair or clothes. The photo's highlights open even solid black."""
    solid = nib.solid**0.5
    gain = (mean_within(draft, mask) + 0.05) / (mean_within(study.depth, mask) + 0.1)
    level = min(max(gain, solid), 1 + 0.3 * nib.solid) * smooth_within(study.depth, mask, 5 * study.unit)
    level += 1.1 * nib.contrast * (level - 0.45) + 0.1 * (1 - nib.contrast)
    closed = max((0.55 * solid + 0.45) * nib.contrast, 0.3 * nib.engraved)
    level = level.clip(0.03, _OPEN + (_CLOSED - _OPEN) * closed)
    shadow = smooth_within(study.half_light, mask, 20 * study.unit) - study.half_light
    return level + (0.2 + level) * (0.55 + 1.2 * nib.contrast) * shadow


def hair_tone(study: Study, draft: Map, nib: Nib) -> Map:
    """Of the head, the brows and the beard, and the few strokes that dark lips get."""
    masks = study.masks
    head = (0.12 + 0.9 * _mass(study, draft, masks.hair, nib)).clip(0.05, 1.1)
    head = Flow(study.locks).along(head, [6 * study.unit, 2.2 * study.unit]) * masks.hair
    # A beard is evened out, or the nose's shadow would be a black patch on a grey moustache.
    light = lerp(study.half_light, smooth_within(study.half_light, masks.beard, 30 * study.unit), 0.7 * masks.beard)
    whiskers = (0.25 - (0.65 + 0.4 * nib.solid) * light).clip(0.05, 0.8 + 0.2 * nib.solid)
    lips = (-0.45 * study.half_light - 0.03).clip(0, 0.3) * (1 - study.features) * masks.lips
    return head + whiskers * (masks.beard + masks.brows) + lips


def clothes_tone(study: Study, draft: Map, nib: Nib) -> Map:
    return ramp(_mass(study, draft, study.masks.clothes, nib), *_CLOTHES) * study.masks.clothes


def skin_tone(study: Study, nib: Nib) -> Map:
    """The less shading a style has, the deeper a shadow must be to get any. Teeth and the whites of eyes get none."""
    skin, light = _bare_skin(study.masks), smooth(study.half_light, 1.2)
    shadow = 0.5 * smooth_within(light, skin, 40 * study.unit**2) - light
    tone = (0.7 * shadow + 0.5 * nib.shading - 0.28).clip(0, 0.25 + 0.45 * nib.shading) * min(3 * nib.shading, 1)
    tone *= ramp(tone, *_FAINTEST_INK).clip(nib.pencil, 1)
    return tone * skin * (1 - study.features * ramp(light - smooth(light, 5), -0.1, 0))


def accents(study: Study, nib: Nib) -> Map:
    """At full size, what is much darker than the skin around it: lashes, brows, nostrils and the rims of glasses.

    A broad pen takes more for an accent than a fine one. An iris is judged against the rest of its eye.
    """
    masks, light, scale = study.masks, study.half_light, study.unit**2
    skin = _bare_skin(masks)
    around = (smooth_within(light, skin, 30 * scale) + smooth_within(light, skin, 9 * scale)) / 2
    eye, in_eye = ramp(masks.eyes, 0.1, 0.5), smooth_within(light, masks.eyes, 12 * scale)
    spread = smooth_within(abs(light - in_eye), masks.eyes, 12 * scale) + 0.04
    start = lerp(around - 0.08 - 0.3 / nib.width, in_eye + 0.7 * spread, eye)
    slope = eye * 0.75 / spread + (1 - eye) * min(1.5 + 0.35 * nib.width, 4)
    slope *= ramp(skin * (masks.face + masks.lips), 0.4, 1)
    return ((doubled(start) - smooth(study.light, 1.1 * study.unit)) * doubled(slope)).clip(0, 1)
