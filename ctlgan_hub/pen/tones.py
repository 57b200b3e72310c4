"""How dark each place is to be. The draft sets each part's level, and the photo its light and shade."""

from torch import Tensor

from ctlgan_hub.pen.flow import smooth, smooth_within
from ctlgan_hub.pen.marks import Marks
from ctlgan_hub.pen.study import Part, Study
from ctlgan_hub.pictures.tensors import ramp

_FLESH = (Part.FACE, Part.LIPS, Part.NECK)


def _mass(study: Study, draft: Tensor, part: Part, marks: Marks) -> Tensor:
    """A part in the draft's tone, with the photo's highlights, which stay open even in solid black."""
    mask, light = study.mask(part), study.half_light
    level = smooth_within(draft, mask, 12 * study.unit)
    around = smooth_within(light, mask, 24 * study.unit)
    level = (level * (1 - 0.3 * around.clamp(-1, 0.5)) + 0.6 * marks.solid * (-around - 0.3)).clamp(0, 0.92)
    return level + (0.25 + level) * (around - light)


def hair_tone(study: Study, draft: Tensor, marks: Marks) -> Tensor:
    tone = 0.12 + 0.88 * _mass(study, draft, Part.HAIR, marks)
    return study.locks.along(study.whole(tone.clamp(0, 1.2) * study.mask(Part.HAIR)), [7 * study.unit, 3 * study.unit])


def accents(study: Study) -> Tensor:
    """What is much darker than the skin around it: pupils, lashes, brows, nostrils, the rims of glasses."""
    flesh, light = study.mask(*_FLESH), study.half_light
    around = (smooth_within(light, flesh, 7 * study.unit**2) + smooth_within(light, flesh, 24 * study.unit**2)) / 2
    depth = study.whole(around) - study.edges.along(smooth(study.light, 0.8), [2 * study.unit])
    return ramp(depth, 0.14, 0.46) * study.whole(ramp(study.mask(Part.FACE, Part.LIPS), 0.5, 1))


def shade(study: Study, draft: Tensor, marks: Marks) -> Tensor:
    """Of skin and clothes. The less shading a style has, the deeper a shadow must be to get any."""
    flesh, light = study.mask(*_FLESH), smooth(study.half_light, 1.2)
    shadow = 0.5 * smooth_within(light, flesh, 40 * study.unit**2) - light
    amount = max(min(marks.shading / 0.2, 1) ** 0.5, min(marks.soft / 0.4, 0.75)) * (1 - min(marks.solid / 0.3, 1))
    skin = (0.65 * shadow + 0.5 * amount - 0.32).clamp(0, 0.25 + 0.5 * amount) * min(3 * amount, 1)
    skin *= 1 - study.features * ramp(light - smooth(light, 5), -0.1, 0)  # teeth and the whites of eyes stay white
    clothes = ramp(_mass(study, draft, Part.CLOTHES, marks), 0.15, 0.95)
    return study.whole(skin * flesh + clothes * study.mask(Part.CLOTHES))
