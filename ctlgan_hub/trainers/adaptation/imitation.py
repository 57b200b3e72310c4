"""The terms that make portraits look like the exemplars, at one scale."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from ctlgan_hub.losses.adversarial import discriminator_loss, generator_loss, masked_mean
from ctlgan_hub.losses.strokes import STRIDE, matching_loss, rows, shading
from ctlgan_hub.models.features.discriminators import PlaceCritic, frozen
from ctlgan_hub.models.filters import resized
from ctlgan_hub.pictures.tensors import luminance
from ctlgan_hub.trainers.adaptation.windows import Windows

DRAWN = 1024  # of the exemplars' places in a step, for each portrait
_AT_ONCE = 4


class Imitation(nn.Module):
    """Holds the VGG features, the colour and the part of every place in the exemplars' windows."""

    def __init__(self, windows: Windows, features: Callable[[Tensor], list[Tensor]], judged: int) -> None:
        """The critic reads the first `judged` layers, or all if there are fewer."""
        super().__init__()
        self.judged = judged
        side, kept = windows.parts.shape[2], rows(windows.weights)[:, 0] > 0
        layers = [
            rows(nn.functional.interpolate(torch.cat(x), side))[kept].to(x[0].dtype)
            for x in zip(*map(features, windows.pictures.split(_AT_ONCE)), strict=True)
        ]
        self.parts, self.weights = rows(windows.parts)[kept], rows(windows.weights)[kept]
        self.colours = rows(resized(windows.pictures, side))[kept]
        shades = shading(luminance(self.colours), self.parts * self.weights)
        self.cues = torch.cat([self.parts, shades], 1)
        shares = self.weights / self.weights.sum()
        self.centres = [(shares.T.to(x) @ x)[0] for x in layers]
        self.layers = [x.sub_(centre) for x, centre in zip(layers, self.centres, strict=True)]
        self.odds = self.parts * self.weights / ((self.parts * self.weights).sum(0) + 10)
        self.critic = PlaceCritic(self.layers[:judged], self.parts.shape[1])

    def palette(self) -> Tensor:
        """The mean colour of each part. One that the exemplars hardly show takes the mean of them all."""
        return self.odds.T @ self.colours + (1 - self.odds.sum(0))[:, None] * self.colours.mean(0)

    def forward(
        self, pictures: Tensor, features: Sequence[Tensor], photos: Tensor, parts: Tensor, mask: Tensor
    ) -> dict[str, Tensor]:
        """Unweighted terms. `mask` is of where the `pictures` should look like the exemplars."""
        # Each part is drawn about as often as the portraits show it, and small ones more.
        odds = (self.odds * parts.mean((0, 2, 3)).sqrt()).sum(1).cumsum(0)
        draws = odds[-1] * torch.rand(DRAWN * len(pictures), device=odds.device)
        drawn = torch.searchsorted(odds, draws).clamp(max=len(odds) - 1)
        theirs, their_parts = [x[drawn] for x in self.layers], self.parts[drawn]
        ours = [rows(x) - centre for x, centre in zip(features, self.centres, strict=False)]

        def as_map(values: Tensor) -> Tensor:
            side = round((len(values) / len(pictures)) ** 0.5)
            return values.view(len(pictures), 1, side, side)

        tones = resized(luminance(photos), parts.shape[2])
        cues = torch.cat([parts, shading(tones.flatten(2).mT, parts.flatten(2).mT).view_as(tones)], 1)
        matched = [
            matching_loss(a, rows(resized(cues, x.shape[2])), b, self.cues[drawn])
            for a, b, x in zip(ours, theirs, features, strict=False)
        ]
        colours = rows(resized(pictures, pictures.shape[2] // STRIDE)) - self.colours[drawn[matched[1][1]]]
        spread = [rows(nn.functional.interpolate(x, parts.shape[2])) for x in features[: self.judged]]
        real, fake = torch.cat(theirs[: self.judged], 1), torch.cat(spread, 1) - torch.cat(self.centres[: self.judged])
        with frozen(self.critic):
            fooled = generator_loss([as_map(self.critic(fake, rows(parts)))], mask)
        logits = self.critic(torch.cat([real, fake.detach()]), torch.cat([their_parts, rows(parts)]))
        return {
            "matching": torch.stack([masked_mean(as_map(distances), mask) for distances, _ in matched]).mean(),
            "colour": masked_mean(as_map(colours.abs().mean(1)), mask),
            "adversarial": fooled,
            "critic": discriminator_loss([logits[: len(real)]], [as_map(logits[len(real) :])], None, mask),
        }
