"""How dark each place is to be. The draft sets each part's level, and the photo its light and shade."""

from torch import Tensor

from ctlgan_hub.pen.flow import smooth, smooth_within
from ctlgan_hub.pen.nib import Nib
from ctlgan_hub.pen.study import Part, Study
from ctlgan_hub.pictures.tensors import ramp

_FLESH = (Part.FACE, Part.LIPS, Part.NECK)


def _mass(study: Study, draft: Tensor, part: Part, nib: Nib) -> Tensor:
    """A part in the draft's tone, with the photo's highlights, which stay open even in solid black."""
    mask, light = study.mask(part), study.half_light
    level = smooth_within(draft, mask, 12 * study.unit)
    around = smooth_within(light, mask, 24 * study.unit)
    level = level * (1 - 0.3 * around.clamp(-1, 0.5)) + 0.3 * nib.solid * (-around - 0.3)
    level = (level + 0.8 * nib.contrast * (level - 0.5) + 0.1 * (1 - nib.contrast)).clamp(0.03, 0.58 + 0.35 * nib.solid**0.5)
    return level + (0.2 + level) * (0.5 + 1.0 * nib.contrast) * (around - light)


def hair_tone(study: Study, draft: Tensor, nib: Nib) -> Tensor:
    return (0.08 + 0.95 * _mass(study, draft, Part.HAIR, nib)).clamp(0, 1.2) * study.mask(Part.HAIR)


def clothes_tone(study: Study, draft: Tensor, nib: Nib) -> Tensor:
    return ramp(_mass(study, draft, Part.CLOTHES, nib), 0.15, 0.95) * study.mask(Part.CLOTHES)


def accents(study: Study, nib: Nib) -> Tensor:
    """What is much darker than the skin around it: lashes, brows, nostrils, rims. An iris is judged against its eye."""
    flesh, light, scale = study.mask(*_FLESH), study.half_light, study.unit**2
    start = (smooth_within(light, flesh, 30 * scale) + smooth_within(light, flesh, 9 * scale)) / 2 - 0.08 - 0.3 / nib.width
    eye, in_eye = ramp(study.eyes, 0.1, 0.5), smooth_within(light, study.eyes, 12 * scale)
    spread = smooth_within((light - in_eye).abs(), study.eyes, 12 * scale) + 0.04
    start = start.lerp(in_eye + 0.7 * spread, eye)
    slope = (0.75 / spread * eye + min(1.5 + 0.35 * nib.width, 4) * (1 - eye)) * ramp(study.mask(Part.FACE, Part.LIPS), 0.5, 1)
    sharp = study.edges.along(smooth(study.light, 0.8), [2 * study.unit])
    return ((study.whole(start) - sharp) * study.whole(slope)).clamp_(0, 1)


def skin_tone(study: Study, nib: Nib) -> Tensor:
    """The less shading a style has, the deeper a shadow must be to get any."""
    flesh, light = study.mask(*_FLESH), smooth(study.half_light, 1.2)
    shadow = 0.5 * smooth_within(light, flesh, 40 * study.unit**2) - light
    tone = (0.7 * shadow + 0.5 * nib.shading - 0.28).clamp(0, 0.25 + 0.45 * nib.shading) * min(3 * nib.shading, 1)
    return tone * flesh * (1 - study.features * ramp(light - smooth(light, 5), -0.1, 0))  # teeth and eyes stay white
