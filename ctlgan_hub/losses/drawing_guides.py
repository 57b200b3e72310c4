"""Direct targets, which are not in the paper, that bring a generator near each reference's style in few steps.

Tones are pictures in [-1, 1] with one channel. `regions` are the parser's probabilities, at a quarter of their size.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.faces.parsing import area, enlarge
from ctlgan_hub.losses.ink import group, hinge_loss, lightness, outline
from ctlgan_hub.losses.matching import GRID, cell_means, cells, directions, nearest_both_ways
from ctlgan_hub.losses.tone import BACKGROUND, HAIR, SKIN
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.pictures.tensors import blur

_LEVELS = 64
_NEIGHBOURS = 7
_SPARING = 1.5
_ABOVE_BEARD = 0.64  # of the frame's height


def far_from_sitter(regions: Tensor, reach: int) -> Tensor:
    """A mask of the background that is more than `reach` cells of the parsing from the sitter."""
    return enlarge(1 - F.max_pool2d((regions[:, Region.BACKGROUND, None] < 0.7).float(), 2 * reach + 1, 1, reach))


def clear_background(drawings: Tensor, regions: Tensor) -> Tensor:
    """Erase signatures and scenery. A drawn background is cut close; plain paper leaves room for stray hairs."""
    far, near = far_from_sitter(regions, 4), far_from_sitter(regions, 1)
    ink = (far * (1 - drawings)).sum((2, 3), keepdim=True) / (far.sum((2, 3), keepdim=True) + 1)
    return drawings.lerp(torch.ones_like(drawings), torch.where(ink > 0.1, near, far))


def _quantiles(values: Tensor, masks: Tensor) -> Tensor:
    """For each picture, the quantiles of `values` in each group: [batch, groups, levels]. NaN if it hardly shows."""
    masks = masks.clone()
    masks[:, SKIN, round(_ABOVE_BEARD * masks.shape[2]) :] = 0
    ordered, order = values[..., ::2, ::2].flatten(2).sort(2)
    weights = masks[..., ::2, ::2].flatten(2).gather(2, order.expand(-1, masks.shape[1], -1)).square().cumsum(2)
    wanted = weights[..., -1:] * (torch.arange(_LEVELS, device=values.device) + 0.5) / _LEVELS
    places = torch.searchsorted(weights, wanted).clamp(max=ordered.shape[2] - 1)
    found = ordered.expand(-1, masks.shape[1], -1).gather(2, places)
    return found.masked_fill(weights[..., -1:] < 0.01 * ordered.shape[2], torch.nan)


class Underdrawings:
    """For any reference, tone curves under which typical photos take its tones, in hair, clothes and face.

    A curve is the median over the known drawings nearest in style, so that one sitter's hat or baldness does not count.
    """

    def __init__(self, drawings: Tensor, codes: Tensor, regions: Tensor, photos: Tensor, photo_regions: Tensor) -> None:
        masks = enlarge(group(photo_regions))
        typical = _quantiles(lightness(photos, masks), masks).nanmean(0).nan_to_num(0.5)
        self.edges = (typical[:, 1:] + typical[:, :-1]) / 2
        chunks = zip(drawings.split(64), regions.split(64), strict=True)
        self.codes, self.tones = codes, torch.cat([_quantiles(x, enlarge(group(parsing))) for x, parsing in chunks])

    def _curves(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        near = torch.cdist(codes, self.codes).topk(min(_NEIGHBOURS, len(self.codes)), largest=False).indices
        curves = self.tones[near].nanmedian(1).values
        curves = torch.where(curves.isnan(), curves[:, SKIN, None], curves).nan_to_num(1.0)
        curves[:, BACKGROUND] = 1
        solid = ((curves[:, [HAIR, SKIN]].abs().mean((1, 2)) - 0.86) / 0.06).clamp(0, 1)
        # Outlines and moustaches count as a reference's face; as solid shadow, that much ink would hide the sitter.
        lighter = curves[:, SKIN, (torch.arange(_LEVELS) * _SPARING).long().clamp(max=_LEVELS - 1)]
        curves[:, SKIN] = curves[:, SKIN].lerp(lighter, solid[:, None])
        return curves, solid

    @torch.no_grad()
    def __call__(self, photos: Tensor, regions: Tensor, references: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        """Each photo, outlined, in its reference's tones; and 1 for a style of only black and white, 0 for greys."""
        with torch.autocast(photos.device.type, enabled=False):
            curves, solid = self._curves(codes)
            soft = blur(enlarge(group(regions)), 1.5)
            values = lightness(photos, soft).flatten().expand(len(self.edges), -1).contiguous()
            levels = torch.searchsorted(self.edges, values).unflatten(1, (len(photos), -1)).transpose(0, 1)
            tones = curves.gather(2, levels).unflatten(2, photos.shape[2:])
            sharp = (12 * soft).softmax(1)
            picture = (tones * sharp).sum(1, keepdim=True)
            ink = 1 - picture.lerp(curves[:, SKIN, 1, None, None, None], outline(sharp))
            # Long dark hair is drawn more lightly, and a bald head more heavily, to come nearer the reference's ink.
            wanted = 1 - references.mean((1, 2, 3))
            gain = (wanted / (ink.mean((1, 2, 3)) + 1e-3)).clamp(0.3, 1.5) ** (0.6 * (1 - solid))
            return 1 - (ink * gain[:, None, None, None]).clamp(max=2), solid


def underdrawing_loss(drawings: Tensor, targets: Tensor, solid: Tensor) -> Tensor:
    """Solid styles follow their target pixel by pixel, and may overshoot it. Others follow its mean in each cell."""
    coarse = cell_means(drawings.clamp(-1, 1) - targets).abs().mean((1, 2))
    return coarse.lerp(3 * hinge_loss(drawings, targets), solid).mean()


def feature_loss(drawings: Tensor, targets: Tensor, regions: Tensor) -> Tensor:
    """Few drawings smile, so teeth, lips and eyes follow the target pixel by pixel."""
    mask = enlarge(area(regions, Region.MOUTH) + 0.4 * area(regions, Region.LIPS, Region.EYES))
    return (mask * (drawings.clamp(-1, 1).lerp(drawings, 0.3) - targets).abs()).mean()


def around_face(regions: Tensor) -> Tensor:
    """A mask of the face and its outline."""
    return enlarge(F.max_pool2d(group(regions)[:, SKIN, None], 3, 1, 1))


def background_loss(drawings: Tensor, regions: Tensor) -> Tensor:
    """A hinge that puts the background a little past white, so that it is flat once clamped."""
    return (far_from_sitter(regions, 1) * (1.1 - drawings).relu()).mean()


def coverage_loss(drawings: Tensor, targets: Tensor) -> Tensor:
    """The log ratio between the amounts of ink."""
    return ((1.02 - drawings.mean((1, 2, 3))) / (1.02 - targets.mean((1, 2, 3)))).log().abs().mean()


def landmarks(regions: Tensor, tones: Tensor) -> Tensor:
    """Each cell's region, place and tone, scaled by how much they count in a match."""
    axis = torch.linspace(-0.7, 0.7, GRID, device=tones.device)
    place = torch.cartesian_prod(axis, axis).expand(len(tones), -1, -1)
    return torch.cat([0.7 * cell_means(regions), place, 0.7 * cell_means(tones)], 2)


@torch.no_grad()
def match_cells(ours: Tensor, our_marks: Tensor, theirs: Tensor, their_marks: Tensor) -> Tensor:
    """For each cell of each portrait, the best cell of its own reference, as an index into the whole batch's cells."""
    with torch.autocast(ours.device.type, enabled=False):
        queries = torch.cat([directions(ours), 2 * our_marks], 2)
        keys = torch.cat([directions(theirs), their_marks], 2)
        best = torch.baddbmm(-their_marks.square().sum(2)[:, None], queries, keys.mT).argmax(2)
    return (best + GRID**2 * torch.arange(len(best), device=best.device)[:, None]).flatten()


def matching_loss(output: Sequence[Tensor], references: Sequence[Tensor], matches: Tensor) -> Tensor:
    """Guided matching, in which each portrait has its own reference."""
    terms = []
    for ours, theirs in zip(output, references, strict=True):
        centre = theirs.mean((2, 3), keepdim=True)
        a, b = directions(cells(ours - centre)), directions(cells(theirs - centre)[matches])
        terms.append(nearest_both_ways(a, b).mean())
    return torch.stack(terms).mean()
