"""Giving a painting the sitter's own colouring.

Each `Group` has its mean colour moved towards the photo's, so what the style does about that mean stays: its lines,
its strokes, a green shadow. Brightness runs from 0 to 1 here, and a tint is a colour less its brightness.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from ctlgan_hub.faces.exposure import colourfulness, well_exposed
from ctlgan_hub.pictures.geometry import resize, scaled, size_of
from ctlgan_hub.pictures.tensors import blur, luminance, ramp
from ctlgan_hub.pipelines.groups import Group, mean_in
from ctlgan_hub.pipelines.medium import inkiness


class Rule(NamedTuple):
    """How closely a group follows the photo. Each field is a number or, for a whole picture, a map."""

    black: Any  # the brightness that black in the photo asks for, since strokes need some to show in
    darker: Any  # how much darker than the photo a colour style may be, and be left alone
    lighter: Any  # at a brightness of a half, and in proportion, so that dark skin stays dark
    darker_in_grey: Any  # a grey style has only brightness to draw with, so it is left more; under 0, it is lightened
    lighter_in_grey: Any
    wash: Any  # the share of any darkening that darkens white too; the rest deepens the strokes
    vivid: Any  # how far the tint may stay towards the style's, if that is the stronger
    cast: Any  # its share of the correction that makes the photo's skin look as skin does in white light
    variety: Any = 1  # the share of the style's changes of colour within the group that may stay


RULES = {
    Group.SKIN: Rule(0.03, 0.04, 0.065, 1.0, 0.15, 1.0, 0.035, 1),
    Group.BEARD: Rule(0.1, 0.05, 0.08, 0.1, 0.2, 0.8, 0.02, 0.8),
    Group.NECK: Rule(0.1, 0.04, 0.065, 1.0, 0.15, 1.0, 0.035, 1),
    Group.LIPS: Rule(0.04, 0.1, 0.04, 1.0, 0.15, 1.0, 0.035, 1),
    Group.HAIR: Rule(0.07, 0.0, 0.05, -0.1, 0.15, 0.6, 0.015, 0),
    Group.EYES_AND_TEETH: Rule(0.0, 0.05, 0.3, 0.3, 0.35, 0.5, 0.01, 0, variety=0.3),
    Group.CLOTHES: Rule(0.08, 0.05, 0.03, 0.3, 0.3, 0.7, 0.03, 0),
}
# These have no one colour, so their means are taken nearby: over so many pixels of the first pass.
_NEARBY = {Group.BEARD: 3.0, Group.EYES_AND_TEETH: 0.8, Group.CLOTHES: 3.0}
_LOCKS = 1.5  # the same, for the light and shade of hair
_LIGHTENED = (0.05, 0.3)  # how much lighter the photo's hair is than the painted
_SKIN_TINT = (0.145, -0.045, -0.148)  # of skin at a brightness of a half
_SKIN_TINT_RANGE = (0.8, 1.25)  # as shares of that
_KEPT_HUE = 0.5  # of the difference between the photo's skin and that tint, most of which is the light's
_LEAST_VIVID = 0.55  # of those changes, however much weaker the photo's tint is
_MOST_GAIN = 1.15  # of the photo's tint, where it is painted lighter
_FAINT = 0.015  # a tint
_STRONGER = (0.7, 1.1)  # of the style's tint to the photo's; leeway towards a weaker one would look ashen
_PERSON = (0.7, 0.25)  # of the chance of background; doubt would leave a stain beside the sitter
_ADDED = (0.45, 0.3)  # an area so much darker, beside the skin, in the painting than in the photo is the style's own


def with_colouring(painting: Tensor, photo: Tensor, masks: Tensor, amount: float) -> Tensor:
    """`photo` and `masks` may be smaller than the painting. `amount` runs from 0, which changes nothing, to 1."""
    small = resize(painting, size_of(photo))
    both = torch.cat([small, well_exposed(photo)], 1).contiguous() / 2 + 0.5
    weights = masks[:, : Group.BACKGROUND].square() + 1e-6
    shares, overall = weights / weights.sum(1, keepdim=True), mean_in(both, weights)

    means = _mixed(overall.flatten(1) * overall.new_tensor([[x not in _NEARBY] for x in RULES]), shares)
    for group, sigma in _NEARBY.items():
        means = means.addcmul(shares[:, group], _mean_nearby(both, weights[:, group, None], sigma))
    means = means.addcmul(shares[:, Group.HAIR], _hair_shading(both, weights[:, Group.HAIR, None]))
    rule = Rule(*_mixed(both.new_tensor(list(RULES.values())), shares).split(1, 1))
    cast = _cast(overall[Group.SKIN, None, 3:])
    change = _change(means[:, :3], means[:, 3:], rule, cast, colourfulness(small, 0.002), colourfulness(photo))

    person = ramp(masks[:, Group.BACKGROUND, None], *_PERSON)
    weight = amount * (1 - inkiness(painting, masks)) * person.minimum(blur(person, 1.0))
    weight = weight * (1 - _added(both, masks, overall[Group.SKIN, None]))
    maps = resize(torch.cat([weight * change, luminance(means[:, :3])], 1), size_of(painting))
    return _apply(painting, maps[:, :-1], maps[:, -1:])


def _mixed(table: Tensor, shares: Tensor) -> Tensor:
    """From a row for each group to a map of each column."""
    return (table.T @ shares[0].flatten(1)).view(1, -1, *shares.shape[2:])


def _mean_nearby(pictures: Tensor, weights: Tensor, sigma: float) -> Tensor:
    step = max(sigma, 1)
    totals = blur(
        resize(torch.cat([pictures * weights, weights], 1), scaled(size_of(pictures), 1 / step)), sigma / step
    )
    return resize(totals[:, :-1] / totals[:, -1:], size_of(pictures))


def _hair_shading(both: Tensor, hair: Tensor) -> Tensor:
    """What to add to the means of hair that is painted much too dark. Only lightened, it would be flat as a helmet."""
    greys = luminance(both.view(2, 3, *both.shape[2:])).transpose(0, 1)
    overall = mean_in(greys, hair)
    lightened = ramp(overall[:, 1:] - overall[:, :1], *_LIGHTENED)
    return (lightened * (_mean_nearby(greys, hair, _LOCKS) - overall)).repeat_interleave(3, 1)


def _change(
    painted: Tensor, photo: Tensor, rule: Rule, cast: Tensor, in_colour: Tensor, photo_in_colour: Tensor
) -> Tensor:
    """Logs of a wash, of a curve and of a scale for the tint, and then a tint to add. All are 0 for no change."""
    ours, theirs = luminance(painted).clamp(0.02, 0.98), luminance(photo).clamp(0.02, 0.98)
    asked = theirs + rule.black * (1 - theirs)
    wanted = ours.maximum(asked - rule.darker_in_grey.lerp(rule.darker, in_colour))
    wanted = wanted.minimum(asked + 2 * theirs * rule.lighter_in_grey.lerp(rule.lighter, in_colour)).clamp(0.02, 0.96)
    wash = (wanted / ours).clamp(max=1.0).log() * rule.wash * (1 + in_colour) / 2
    washed, room = wash.exp(), _room(wanted)
    curve = (wanted * (1 - ours) / ((washed - wanted).clamp(min=1e-3) * ours)).log()

    own, tint = painted - ours, (photo - theirs) * (room / _room(theirs)).clamp(max=_MOST_GAIN)
    tint = tint.addcmul(cast, room * rule.cast)
    leeway = rule.vivid * ramp(_length(own) / _length(tint), *_STRONGER)
    tint = tint.lerp(own, (leeway / _length(own - tint)).clamp(max=1.0))
    known = in_colour * rule.cast.maximum(photo_in_colour)
    # Taking a strong tint away from every stroke would turn the weakest to its opposite, so they are scaled first.
    scale = wash + known * (rule.variety * (_length(tint) / (washed * _length(own))).clamp(_LEAST_VIVID, 1.0)).log()
    return torch.cat([wash, curve, scale, (tint - scale.exp() * own) * (known / room)], 1)


def _length(tint: Tensor) -> Tensor:
    return (tint.square().sum(1, keepdim=True) + _FAINT**2).sqrt()


def _room(brightness: Tensor) -> Tensor:
    """How much tint a brightness can carry: none in black or white, so that lines and highlights take none."""
    root = (4 * brightness * (1 - brightness)).clamp(min=0.01).sqrt()
    return root * root.sqrt()


def _cast(skin: Tensor) -> Tensor:
    """The tint that takes a photo's skin to what skin can be, whether the light was blue, orange or grey."""
    tint, usual = (skin - luminance(skin)) / _room(luminance(skin)), skin.new_tensor(_SKIN_TINT)[:, None, None]
    share = (tint * usual).sum(1, keepdim=True) / usual.square().sum()
    return (share.clamp(*_SKIN_TINT_RANGE) - _KEPT_HUE * share) * usual - (1 - _KEPT_HUE) * tint


def _added(both: Tensor, masks: Tensor, skin: Tensor) -> Tensor:
    """Where the style has put something dark on the face, such as sunglasses."""
    soft = blur(resize(both, scaled(size_of(both), 0.25)), 1.0)[0].unflatten(0, (2, 3))
    ours, theirs = (luminance(soft) / luminance(skin.view(2, 3, 1, 1)).clamp(min=0.02)).chunk(2)
    face = masks[:, Group.SKIN, None] + masks[:, Group.EYES_AND_TEETH, None]
    return face * resize(ramp(ours / theirs.clamp(0.05, 1.0), *_ADDED), size_of(both))


def _apply(painting: Tensor, change: Tensor, mean: Tensor) -> Tensor:
    """What is darker than its group's `mean` brightness, such as a line, takes less of the tint."""
    wash, gain, scale = change[:, :3].exp().split(1, 1)
    grey = luminance(painting)
    before = grey / 2 + 0.5
    after = wash * gain * before / (1 + (gain - 1) * before)
    taken = _room(after) * (before / (mean + 0.02)).clamp(max=1.0)
    return (2 * after - 1).addcmul(scale, painting - grey).addcmul_(2 * taken, change[:, 3:]).clamp_(-1.0, 1.0)
