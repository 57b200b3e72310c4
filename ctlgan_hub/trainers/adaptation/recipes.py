"""The settings of adaptation, and its presets. Nothing here imports torch."""

from dataclasses import dataclass, replace

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.pretrained import VGG16
from ctlgan_hub.trainers.settings import RunSettings, setting

TRIPLET_KINDS = ("cross-domain", "positive-only", "noised", "in-domain")
KL_KINDS = ("adain", "features")
FACE_GUIDES = ("mean_gram", "keep_features", "fair_hair", "shading", "plain_background")
GUIDES = ("matching", "colour", "gram", "content", "detail", "keep_tone", "lighten", *FACE_GUIDES)


@dataclass(frozen=True)
class AdaptSettings(RunSettings):
    steps: int = setting(0, "optimiser steps (default: from 130 for one exemplar to 760 for ten, under a time limit)")
    exemplars: tuple[str, ...] = setting((), "1 to 10 artworks, or a folder of them")
    aligned: bool = setting(False, "use the exemplars as they are, without finding and aligning their faces")
    photos: tuple[str, ...] = setting((), "your own photos, or folders of them, to practise on beside sampled faces")
    aligned_photos: bool = setting(False, "--photos are aligned faces: stream them without detection")
    photo_share: float = setting(0.5, "share of the steps that use --photos")
    workers: int = setting(0, "processes that read --photos")
    base: str = setting("", "a folder or a Hub id, such as what ctlgan convert writes (default: the built-in base)")
    vgg: str = setting(VGG16, "VGG16 weights: a Hub id or a safetensors file")
    learning_rate: float = setting(0.03, "Adam's rate for the decoder")
    affine_rate: float = setting(0.015, "Adam's rate for the maps from w, which recolour the whole picture at once")
    head_rate: float = setting(0.003, "Adam's rate for the discriminators on VGG features")
    momentum: float = setting(0.5, "Adam's first beta")

    adversarial: float = setting(1.3, "weight of the adversarial loss (eq. 8)")
    anchor_every: int = setting(0, "every so many steps, sample the anchor region and judge whole pictures (0: never)")
    r1: float = setting(0.0, "weight of R1 on the base's own discriminator (default: 10 if it has one)")
    path_length: float = setting(0.0, "weight of path length, beside the base's own discriminator (default: 2)")
    mixing: float = setting(0.0, "chance that a sampled face mixes two z")
    triplet: float = setting(0.05, "weight of the Cross-Domain Triplet loss (eq. 8)")
    triplet_kind: str = setting(TRIPLET_KINDS[0], ", ".join(TRIPLET_KINDS))
    positive_weight: float = setting(1.5, "w in eq. 15")
    margin: float = setting(2.0, "alpha in eq. 15")
    kl: float = setting(1000.0, "weight of the KL loss (eq. 8)")
    kl_kind: str = setting(KL_KINDS[0], "adain, or features for FSGA's loss")
    train_mapping: bool = setting(False, "also train the mapping network")

    guided: bool = setting(True, "add the losses that are not in the paper, which the flags below weigh")
    matching: float = setting(4.0, "weight of guided matching's features")
    colour: float = setting(1.0, "weight of guided matching's colours")
    gram: float = setting(2.0, "weight of the exemplars' Gram matrices")
    mean_gram: float = setting(0.0, "weight of a loss on the mean of the portraits' Gram matrices, in place of --gram")
    content: float = setting(0.18, "weight of the photo's normalised VGG features")
    detail: float = setting(0.7, "weight of the photo's light and shade")
    keep_features: float = setting(18.0, "weight of the photo's own eyes, teeth and glasses")
    keep_tone: float = setting(0.6, "share of the sitter's colouring that is kept; the style's default in stylize")
    lighten: float = setting(0.55, "in grey styles, the share of --keep-tone that lightens fair hair and skin")
    fair_hair: float = setting(0.55, "in grey styles, how far fair hair fades towards the exemplars' skin")
    shading: float = setting(0.25, "share of the photo's shading that is kept")
    plain_background: float = setting(0.0, "weight of a flat background in the exemplars' colour")
    scene_every: int = setting(7, "every so many steps, practise on a scene, for frame=photo (0: never)")
    warp: bool = setting(True, "learn the exemplars' face shape")

    def __post_init__(self) -> None:
        for flag, value, choices in (("triplet", self.triplet_kind, TRIPLET_KINDS), ("kl", self.kl_kind, KL_KINDS)):
            if value not in choices:
                raise CtlganError(f"--{flag}-kind must be one of {', '.join(choices)}, not {value!r}")
        if self.photos and self.triplet_kind in TRIPLET_KINDS[2:]:
            raise CtlganError(f"--triplet-kind {self.triplet_kind} needs each face's z, so it cannot use --photos")

    @property
    def betas(self) -> tuple[float, float]:
        return self.momentum, 0.99

    def sized_for(self, exemplars: int) -> "AdaptSettings":
        """Fill in the default budget: a minute for one exemplar and five for ten on two cores, start-up included."""
        if self.steps:
            return self
        if self.seconds:
            return replace(self, steps=10**9)
        return replace(self, steps=60 + 70 * exemplars, seconds=22.0 + 22 * exemplars)


_DEFAULT = AdaptSettings(batch=1, save_every=20.0)

# Appendix E.1, with the batch, mixing, anchors and betas of FSGA, whose adversarial loss the paper takes.
_PAPER = replace(
    _DEFAULT,
    batch=4,
    learning_rate=0.002,
    affine_rate=0.002,
    head_rate=0.001,
    momentum=0.0,
    adversarial=1.0,
    anchor_every=4,
    mixing=0.9,
    positive_weight=2.0,
    guided=False,
    scene_every=0,
    warp=False,
    save_every=120.0,
)

# The built-in styles: a run on real photos, with --photos and --aligned-photos.
_BUILT_IN = replace(
    _DEFAULT,
    steps=500,
    photo_share=1.0,
    learning_rate=0.025,
    adversarial=0.9,
    triplet=0.0,
    kl=0.0,
    content=0.12,
    detail=0.3,
    shading=0.15,
    keep_features=8.0,
    scene_every=6,
    warp=False,
    save_every=600.0,
)
_OIL = replace(_BUILT_IN, steps=600, aligned=True, adversarial=1.4, mean_gram=5.0, content=0.14, keep_tone=0.75)
_PENCIL = replace(_BUILT_IN, adversarial=1.5, gram=3.0, content=0.2, detail=0.8)

PRESETS = {
    "default": _DEFAULT,
    "cartoon": replace(
        _BUILT_IN, steps=700, adversarial=0.7, mean_gram=4.0, detail=0.7, content=0.2, plain_background=3.0
    ),
    "engraving": replace(_BUILT_IN, head_rate=0.001, keep_tone=1.17, lighten=0.73, fair_hair=0.0),
    "raphael": replace(_OIL, keep_features=14.0, shading=0.25),
    "renoir": replace(_OIL, mean_gram=6.0, keep_tone=0.85),
    "sketch": replace(_PENCIL, steps=700, keep_tone=0.55, shading=0.05, keep_features=14.0),
    "ukiyo-e": replace(
        _BUILT_IN, steps=700, adversarial=0.7, mean_gram=6.0, detail=0.45, shading=0.08, plain_background=5.0
    ),
    "van-gogh": replace(
        _BUILT_IN, steps=800, adversarial=1.5, gram=3.0, mean_gram=3.0, content=0.05, detail=0.15, aligned=True
    ),
    "woodcut": replace(
        _BUILT_IN, steps=600, adversarial=0.2, matching=1.5, colour=0.0, gram=1.0, detail=2.5, content=0.7
    ),
    "sketch-benchmark": replace(
        _PENCIL,
        steps=1100,
        adversarial=2.2,
        keep_tone=0.15,
        lighten=0.2,
        fair_hair=0.0,
        shading=0.0,
        content=0.25,
        scene_every=0,
        aligned=True,
    ),
    "paper-sketches": replace(_PAPER, triplet=0.05, steps=5000, positive_weight=1.5),
    "paper-raphael": replace(_PAPER, triplet=0.05, steps=3000),
    "paper-caricature": replace(_PAPER, triplet=0.02, steps=3000),
    "paper-cartoon": replace(_PAPER, triplet=0.005, steps=1000),
    "paper-lichtenstein": replace(_PAPER, triplet=0.005, steps=1250),
    "paper-sunglasses": replace(_PAPER, triplet=0.005, steps=2000),
    # The paper gives no length for these two.
    "paper-cats": replace(_PAPER, triplet=0.02, steps=3000),
    "paper-churches": replace(_PAPER, triplet=0.02, steps=3000),
    "paper-1-shot": replace(_PAPER, triplet=0.005, steps=600),
    "tgan": replace(_PAPER, triplet=0.0, kl=0.0, steps=5000),
    "fsga": replace(_PAPER, triplet=0.0, kl_kind="features", train_mapping=True, steps=5000),
}
