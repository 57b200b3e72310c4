"""How dark each place is to be, from 0 to 1. The draft says how much ink a part gets, and the photo where it goes."""

from torch import Tensor

from ctlgan_hub.pen.flow import smooth, smooth_within
from ctlgan_hub.pen.nib import Nib
from ctlgan_hub.pen.study import Part, Study, mean_in
from ctlgan_hub.pictures.tensors import ramp

_OPEN, _CLOSED = 0.46, 0.86  # the darkest that a part is on the whole: in a style of greys, and in one of solid black
_CLOTHES = (0.12, 0.8)  # the tones at which they begin to be shaded, and are black
_FAINTEST_INK = (0.05, 0.12)


def _bare_skin(study: Study) -> Tensor:
    return study.mask(Part.FACE, Part.LIPS, Part.NECK) * (1 - 0.9 * study.beard)


def _mass(study: Study, draft: Tensor, part: Part, nib: Nib) -> Tensor:
    """The tone of hair or clothes. The photo's highlights open even solid black."""
    mask, solid = study.mask(part), nib.solid**0.5
    gain = (mean_in(draft, mask) + 0.05) / (mean_in(study.depth, mask) + 0.1)
    level = gain.clamp(solid, 1 + 0.3 * nib.solid) * smooth_within(study.depth, mask, 5 * study.unit)
    level += 1.1 * nib.contrast * (level - 0.45) + 0.1 * (1 - nib.contrast)
    closed = max((0.55 * solid + 0.45) * nib.contrast, 0.3 * nib.engraved)
    level.clamp_(0.03, _OPEN + (_CLOSED - _OPEN) * closed)
    shadow = smooth_within(study.half_light, mask, 20 * study.unit) - study.half_light
    return level + (0.2 + level) * (0.55 + 1.2 * nib.contrast) * shadow


def hair_tone(study: Study, draft: Tensor, nib: Nib) -> Tensor:
    """Of the head, the brows and the beard, and the few strokes that dark lips get."""
    head = (0.12 + 0.9 * _mass(study, draft, Part.HAIR, nib)).clamp_(0.05, 1.1)
    head = study.half_locks.along(head, [6 * study.unit, 2.2 * study.unit]) * study.mask(Part.HAIR)
    # A beard is evened out, or the nose's shadow would be a black patch on a grey moustache.
    light = study.half_light.lerp(smooth_within(study.half_light, study.beard, 30 * study.unit), 0.7 * study.beard)
    whiskers = (0.25 - (0.65 + 0.4 * nib.solid) * light).clamp_(0.05, 0.8 + 0.2 * nib.solid)
    lips = (-0.45 * study.half_light - 0.03).clamp_(0, 0.3) * (1 - study.features) * study.mask(Part.LIPS)
    return head + whiskers * (study.beard + study.brows) + lips


def clothes_tone(study: Study, draft: Tensor, nib: Nib) -> Tensor:
    return ramp(_mass(study, draft, Part.CLOTHES, nib), *_CLOTHES) * study.mask(Part.CLOTHES)


def skin_tone(study: Study, nib: Nib) -> Tensor:
    """The less shading a style has, the deeper a shadow must be to get any. Teeth and the whites of eyes get none."""
    skin, light = _bare_skin(study), smooth(study.half_light, 1.2)
    shadow = 0.5 * smooth_within(light, skin, 40 * study.unit**2) - light
    tone = (0.7 * shadow + 0.5 * nib.shading - 0.28).clamp_(0, 0.25 + 0.45 * nib.shading) * min(3 * nib.shading, 1)
    tone *= ramp(tone, *_FAINTEST_INK).clamp_(min=nib.pencil)
    return tone * skin * (1 - study.features * ramp(light - smooth(light, 5), -0.1, 0))


def accents(study: Study, nib: Nib) -> Tensor:
    """At full size, what is much darker than the skin around it: lashes, brows, nostrils and the rims of glasses.

    A broad pen takes more for an accent than a fine one. An iris is judged against the rest of its eye.
    """
    skin, light, scale = _bare_skin(study), study.half_light, study.unit**2
    around = (smooth_within(light, skin, 30 * scale) + smooth_within(light, skin, 9 * scale)) / 2
    eye, in_eye = ramp(study.eyes, 0.1, 0.5), smooth_within(light, study.eyes, 12 * scale)
    spread = smooth_within((light - in_eye).abs(), study.eyes, 12 * scale) + 0.04
    start = (around - 0.08 - 0.3 / nib.width).lerp(in_eye + 0.7 * spread, eye)
    slope = eye * 0.75 / spread + (1 - eye) * min(1.5 + 0.35 * nib.width, 4)
    slope *= ramp(skin * study.mask(Part.FACE, Part.LIPS), 0.4, 1)
    return ((study.whole(start) - smooth(study.light, 1.1 * study.unit)) * study.whole(slope)).clamp_(0, 1)
