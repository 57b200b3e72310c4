"""How dark each place is to be, from 0 to 1. The draft says how much ink a part gets, and the photo where it goes."""

from ctlgan_hub.pen.flow import Flow
from ctlgan_hub.pen.maps import Map, lerp, mean_within, smooth, smooth_within
from ctlgan_hub.pen.nib import Nib
from ctlgan_hub.pen.study import Study
from ctlgan_hub.pictures.tensors import ramp

_OPEN, _CLOSED = 0.46, 0.86  # the darkest that a part is on the whole: in a style of greys, and in one of solid black
_CLOTHES = (0.12, 0.8)  # the tones at which they begin to be shaded, and are black
_FAINTEST_INK = (0.05, 0.12)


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
    brows = (-0.6 * (1 + nib.solid) * light).clip(0, 1)
    return head + whiskers * masks.beard + brows * masks.brows + lips


def clothes_tone(study: Study, draft: Map, nib: Nib) -> Map:
    return ramp(_mass(study, draft, study.masks.clothes, nib), *_CLOTHES) * study.masks.clothes


def skin_tone(study: Study, nib: Nib) -> Map:
    """The less shading a style has, the deeper a shadow must be to get any. Teeth and the whites of eyes get none."""
    skin, light = study.bare_skin, smooth(study.half_light, 1.2)
    shadow = 0.5 * smooth_within(light, skin, 40 * study.unit**2) - light
    tone = (0.7 * shadow + 0.5 * nib.shading - 0.28).clip(0, 0.25 + 0.45 * nib.shading) * min(3 * nib.shading, 1)
    tone *= ramp(tone, *_FAINTEST_INK).clip(nib.pencil, 1)
    return tone * skin * (1 - ramp(study.masks.eyes + study.masks.mouth, 0.1, 0.6))
