"""The settings of an encoder's training, and its presets."""

from dataclasses import dataclass, replace

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.models.features.arcface import ARCFACE_FILE
from ctlgan_hub.trainers.base.stage import BaseSettings
from ctlgan_hub.trainers.harness import Progress
from ctlgan_hub.trainers.settings import setting


@dataclass(frozen=True)
class EncoderSettings(BaseSettings):
    dual_from: float = setting(0.15, "share of the run that trains path 1 alone (1: all of it)")
    learning_rate: float = setting(2e-4, "Adam's rate")
    architecture: str = setting(
        "lite",
        "lite trains a lite base's z+; psp, linear, attention or transformer makes a new encoder on pSp's pyramid "
        "with that sub-encoder; keep goes on with the base's own encoder on that pyramid",
    )
    fresh: bool = setting(False, "start the lite sub-encoder from new weights")
    space: str = setting("z", "of a new encoder: z for Z+, or w for W+")
    depth: int = setting(6, "layers of a new linear, attention or transformer sub-encoder")
    learn: tuple[str, ...] = setting(
        ("latents",), "what an encoder on pSp's pyramid learns: latents, structure or both"
    )
    arcface: str = setting("", "ArcFace IR-SE50 weights, for the identity loss and a new encoder's start ('': neither)")

    def sampled(self, progress: Progress) -> int:
        """How many of the decoder's own samples join the photos of this step, for path 2."""
        return 0 if progress.done < self.dual_from else max(self.batch // 2, 1)

    def refuse(self, *names: str) -> None:
        """Stop if any of these settings, which the architecture would ignore, was changed."""
        for name in names:
            if getattr(self, name) != getattr(EncoderSettings, name):
                raise CtlganError(f"--{name} does not apply to --architecture {self.architecture}")


_PAPER = EncoderSettings(
    steps=240_000,
    dual_from=170_000 / 240_000,
    batch=8,
    learning_rate=1e-4,
    architecture="transformer",
    arcface=ARCFACE_FILE,
    save_every=1800.0,
)
PRESETS = {
    "lite": EncoderSettings(steps=456, batch=24),
    "paper": _PAPER,
    "structure": replace(_PAPER, steps=20_000, dual_from=0.0, architecture="keep", learn=("structure",)),
}
