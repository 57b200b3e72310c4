"""Direct targets, which are not in the paper, that bring a generator near each reference's style in few steps.

Tones are pictures in [-1, 1] with one channel. `regions` are the parser's probabilities, at a quarter of their size.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.faces.parsing import area
from ctlgan_hub.faces.regions import Region
from ctlgan_hub.losses.matching import GRID, cell_means, cells, directions, nearest_both_ways

_GROUPS = ((Region.BACKGROUND,), (Region.HAIR,), (Region.CLOTHES, Region.HAT))  # the rest is the face
BACKGROUND, HAIR, CLOTHES, FACE = range(4)
_LEVELS = 64
_NEIGHBOURS = 7
_SPARING = 1.5
_ABOVE_BEARD = 0.64  # of the frame's height


def blur(x: Tensor, sigma: float) -> Tensor:
    """A Gaussian, as two depthwise passes."""
    reach, channels = round(2 * sigma), x.shape[1]
    taps = (
        (torch.arange(-reach, reach + 1.0, device=x.device).square() / (-2 * sigma**2)).softmax(0).repeat(channels, 1)
    )
    x = F.conv2d(F.pad(x, [reach] * 4, "replicate"), taps[:, None, None], groups=channels)
    return F.conv2d(x, taps[:, None, :, None], groups=channels)


def group(regions: Tensor) -> Tensor:
    """The shares of background, hair, clothes and face."""
    masks = torch.cat([area(regions, *names) for names in _GROUPS], 1)
    return torch.cat([masks, (1 - masks.sum(1, keepdim=True)).clamp(min=0)], 1)


def enlarge(masks: Tensor) -> Tensor:
    return F.interpolate(masks, scale_factor=4, mode="bilinear")


def far_from_sitter(regions: Tensor, reach: int) -> Tensor:
    """A mask of the background that is more than `reach` cells of the parsing from the sitter."""
    return enlarge(1 - F.max_pool2d((regions[:, Region.BACKGROUND, None] < 0.7).float(), 2 * reach + 1, 1, reach))


def clear_background(drawings: Tensor, regions: Tensor) -> Tensor:
    """Erase signatures and scenery. A drawn background is cut close; plain paper leaves room for stray hairs."""
    far, near = far_from_sitter(regions, 4), far_from_sitter(regions, 1)
    ink = (far * (1 - drawings)).sum((2, 3), keepdim=True) / (far.sum((2, 3), keepdim=True) + 1)
    return drawings.lerp(torch.ones_like(drawings), torch.where(ink > 0.1, near, far))


def _lightness(photos: Tensor, masks: Tensor) -> Tensor:
    """Brightness, with thin dark lines made darker. Skin is judged against skin, whatever its tone and lighting."""
    grey, face = photos / 2 + 0.5, masks[:, FACE, None]
    skin = (grey * face).sum((2, 3), keepdim=True) / (face.sum((2, 3), keepdim=True) + 1) + 0.03
    lit, share = blur(F.avg_pool2d(torch.cat([grey * face, face], 1), 4), 4.0).chunk(2, 1)
    nearby = enlarge((lit + 0.01 * skin) / (share + 0.01))
    sharp, soft = blur(grey, 1.1), blur(grey, 3.0)
    return sharp / (0.5 + face * (0.4 * skin + 0.5 * nearby + 0.05 - 0.5)) + 3.5 * (sharp - soft) / (soft + 0.15)


def _quantiles(values: Tensor, masks: Tensor) -> Tensor:
    """For each picture, the quantiles of `values` in each group: [batch, groups, levels]. NaN if it hardly shows."""
    masks = masks.clone()
    masks[:, FACE, round(_ABOVE_BEARD * masks.shape[2]) :] = 0
    ordered, order = values[..., ::2, ::2].flatten(2).sort(2)
    weights = masks[..., ::2, ::2].flatten(2).gather(2, order.expand(-1, masks.shape[1], -1)).square().cumsum(2)
    wanted = weights[..., -1:] * (torch.arange(_LEVELS, device=values.device) + 0.5) / _LEVELS
    places = torch.searchsorted(weights, wanted).clamp(max=ordered.shape[2] - 1)
    found = ordered.expand(-1, masks.shape[1], -1).gather(2, places)
    return found.masked_fill(weights[..., -1:] < 0.01 * ordered.shape[2], torch.nan)


class Underdrawings(nn.Module):
    """For each reference, tone curves under which typical photos take its tones, in hair, clothes and face.

    A curve is the median over the references nearest in style, so that one sitter's hat or baldness does not count.
    """

    def __init__(self, drawings: Tensor, regions: Tensor, codes: Tensor, photos: Tensor, photo_regions: Tensor) -> None:
        super().__init__()
        masks = enlarge(group(photo_regions))
        typical = _quantiles(_lightness(photos, masks), masks).nanmean(0).nan_to_num(0.5)
        self.edges = nn.Buffer((typical[:, 1:] + typical[:, :-1]) / 2)
        chunks = zip(drawings.split(64), regions.split(64), strict=True)
        own = torch.cat([_quantiles(x, enlarge(group(parsing))) for x, parsing in chunks])
        near = torch.cdist(codes, codes).topk(min(_NEIGHBOURS, len(codes)), largest=False).indices
        curves = own[near].nanmedian(1).values
        curves = torch.where(curves.isnan(), curves[:, FACE, None], curves).nan_to_num(1.0)
        curves[:, BACKGROUND] = 1
        # 1 for a style of only black and white, 0 for one with greys.
        self.solid = nn.Buffer(((curves[:, [HAIR, FACE]].abs().mean((1, 2)) - 0.86) / 0.06).clamp(0, 1))
        # Outlines and moustaches count as a reference's face; as solid shadow, that much ink would hide the sitter.
        lighter = curves[:, FACE, (torch.arange(_LEVELS) * _SPARING).long().clamp(max=_LEVELS - 1)]
        curves[:, FACE] = curves[:, FACE].lerp(lighter, self.solid[:, None])
        self.curves = nn.Buffer(curves)
        self.ink = nn.Buffer(1 - drawings.mean((1, 2, 3)))

    @torch.no_grad()
    def forward(self, photos: Tensor, regions: Tensor, rows: Tensor) -> Tensor:
        """Each photo in the tones of the reference in `rows`, with an outline around the sitter and the face."""
        with torch.autocast(photos.device.type, enabled=False):
            soft = blur(enlarge(group(regions)), 1.5)
            lightness = _lightness(photos, soft).flatten().expand(len(self.edges), -1).contiguous()
            levels = torch.searchsorted(self.edges, lightness).unflatten(1, (len(photos), -1)).transpose(0, 1)
            curves = self.curves[rows]
            tones = curves.gather(2, levels).unflatten(2, photos.shape[2:])
            sharp = (12 * soft).softmax(1)
            picture = (tones * sharp).sum(1, keepdim=True)
            steep = torch.stack(torch.gradient(sharp[:, BACKGROUND::FACE], dim=(2, 3))).square().sum(0).sqrt()
            outline = (8 * steep.amax(1, keepdim=True) - 0.5).clamp(0, 1)
            ink = 1 - picture.lerp(curves[:, FACE, 1, None, None, None], outline)
            # Long dark hair is drawn more lightly, and a bald head more heavily, to come nearer the reference's ink.
            gain = (self.ink[rows] / (ink.mean((1, 2, 3)) + 1e-3)).clamp(0.3, 1.5) ** (0.6 * (1 - self.solid[rows]))
            return 1 - (ink * gain[:, None, None, None]).clamp(max=2)


def underdrawing_loss(drawings: Tensor, targets: Tensor, solid: Tensor) -> Tensor:
    """Solid styles follow their target pixel by pixel, and may overshoot it. Others follow its mean in each cell."""
    hinge = (targets.abs() * (1 - targets.sign() * drawings).relu()).mean((1, 2, 3))
    coarse = cell_means(drawings.clamp(-1, 1) - targets).abs().mean((1, 2))
    return coarse.lerp(3 * hinge, solid).mean()


def background_loss(drawings: Tensor, regions: Tensor) -> Tensor:
    """A hinge that puts the background a little past white, so that it is flat once clamped."""
    return (far_from_sitter(regions, 1) * (1.1 - drawings).relu()).mean()


def coverage_loss(drawings: Tensor, targets: Tensor) -> Tensor:
    """The log ratio between the amounts of ink."""
    return ((1.02 - drawings.mean((1, 2, 3))) / (1.02 - targets.mean((1, 2, 3)))).log().abs().mean()


def describe(features: Sequence[Tensor]) -> Tensor:
    """relu3_3 and relu4_3 of each cell, less the picture's mean, which is mostly its style."""
    layers = [cell_means(x) for x in features[2:4]]
    return torch.cat([directions(x - x.mean(1, keepdim=True)) for x in layers], 2)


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
        terms.append(
            (1 - (a * b).sum((1, 2), dtype=torch.float32) if a.shape[1] == 1 else nearest_both_ways(a, b)).mean()
        )
    return torch.stack(terms).mean()


def grams(features: Tensor) -> Tensor:
    """Each picture's Gram matrix, flattened to a unit vector."""
    pixels = features.flatten(2)
    return F.normalize((pixels @ pixels.mT).float().flatten(1), dim=1)


def gram_loss(output: Sequence[Tensor], references: Sequence[Tensor]) -> Tensor:
    terms = [(grams(a) - grams(b)).square().sum(1).mean() for a, b in zip(output, references, strict=True)]
    return torch.stack(terms).mean()
