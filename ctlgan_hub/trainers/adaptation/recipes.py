"""The settings of adaptation, and its presets. Nothing here imports torch."""

from dataclasses import dataclass, replace

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.pretrained import VGG16
from ctlgan_hub.trainers.settings import RunSettings, setting

TRIPLET_KINDS = ("cross-domain", "positive-only", "noised", "in-domain")
KL_KINDS = ("adain", "features")
WINDOWS = (64, 96, 128, 160, 192, 224, 256)
GUIDES = ("matching", "colour", "gram", "judged", "detail", "broad", "finish", "window", "start", "glasses")


@dataclass(frozen=True)
class AdaptSettings(RunSettings):
    steps: int = setting(0, "optimiser steps (default: from 100 for one exemplar to 370 for ten)")
    exemplars: tuple[str, ...] = setting((), "1 to 10 artworks, or a folder of them")
    aligned: bool = setting(False, "use the exemplars as they are, without finding and aligning their faces")
    photos: tuple[str, ...] = setting((), "your own photos, or folders of them, to practise on beside sampled faces")
    aligned_photos: bool = setting(False, "--photos are aligned faces: stream them without detection")
    photo_share: float = setting(0.5, "share of the steps that use --photos")
    workers: int = setting(0, "processes that read --photos, with --pool 0")
    base: str = setting("", "a folder or a Hub id, such as what ctlgan convert writes (default: the built-in base)")
    vgg: str = setting(VGG16, "VGG16 weights: a Hub id or a safetensors file")
    learning_rate: float = setting(0.02, "Adam's rate for the decoder")
    affine_rate: float = setting(0.015, "Adam's rate for the maps from w, which recolour the whole picture at once")
    head_rate: float = setting(0.003, "Adam's rate for the discriminators on VGG features")
    momentum: float = setting(0.5, "Adam's first beta")

    adversarial: float = setting(1.0, "weight of the adversarial loss (eq. 8)")
    anchor_every: int = setting(0, "every so many steps, sample the anchor region and judge whole pictures (0: never)")
    r1: float = setting(0.0, "weight of R1 (default: 10 in the paper's presets, and if the base has a discriminator)")
    path_length: float = setting(0.0, "weight of path length, beside the base's own discriminator (default: 2)")
    mixing: float = setting(0.0, "chance that a sampled face mixes two z")
    triplet: float = setting(5.0, "weight of the Cross-Domain Triplet loss (eq. 8)")
    triplet_kind: str = setting(TRIPLET_KINDS[0], ", ".join(TRIPLET_KINDS))
    positive_weight: float = setting(1.25, "w in eq. 15")
    margin: float = setting(2.0, "alpha in eq. 15")
    kl: float = setting(0.0, "weight of the KL loss (eq. 8)")
    kl_kind: str = setting(KL_KINDS[0], "adain, or features for FSGA's loss")
    train_mapping: bool = setting(False, "also train the mapping network")

    structure: bool = setting(True, "paint from the encoder's structure code, if it gives one, and not from z+ alone")

    guided: bool = setting(True, "add what is not in the paper, which the flags below set")
    matching: float = setting(4.0, "weight of stroke matching's features")
    colour: float = setting(2.5, "weight of stroke matching's colours")
    gram: float = setting(4.0, "weight of the exemplars' Gram matrices")
    judged: int = setting(3, "VGG layers that critics read, up to 4, which asks for the exemplars' eyes and noses")
    detail: float = setting(0.0, "weight of the face's light and shade, which keeps likeness under a weak triplet")
    broad: float = setting(0.5, "weight of the exemplars' broad strokes, seen at half the size, against the others'")
    finish: int = setting(4, "4 or 2: how far the finish enlarges; 1: crisp lines on plain paper; 0: neither")
    window: int = setting(128, "side of the part of a 256 px face that a step paints: a multiple of 32 (0: all of it)")
    views: int = setting(14, "windows that are cut from the exemplars at each scale, and at least one from each")
    pool: int = setting(35, "batches that are kept in memory and used in turn (0: new ones at every step)")
    start: str = setting("nearest", "a built-in style to start from, or nearest, or '' for the base")
    grey: bool = setting(False, "take the exemplars in black and white, so that yellowed paper is white")
    keep_tone: float = setting(1.0, "the style's default for --keep-tone in stylize")
    scene_every: int = setting(7, "every so many steps, practise on a scene, for frame=photo (0: never)")
    warp: bool = setting(True, "learn the exemplars' face shape")
    glasses: bool = setting(False, "learn to put the exemplars' glasses on a photo, and leave the rest of it alone")

    def __post_init__(self) -> None:
        for flag, value, choices in (("triplet", self.triplet_kind, TRIPLET_KINDS), ("kl", self.kl_kind, KL_KINDS)):
            if value not in choices:
                raise CtlganError(f"--{flag}-kind must be one of {', '.join(choices)}, not {value!r}")
        if self.finish not in (0, 1, 2, 4):
            raise CtlganError(f"--finish must be 0, 1, 2 or 4, not {self.finish}")
        if self.judged not in (1, 2, 3, 4):
            raise CtlganError(f"--judged must be from 1 to 4, not {self.judged}")
        if self.window not in (0, *WINDOWS):
            raise CtlganError(f"--window must be 0 or one of {', '.join(map(str, WINDOWS))}, not {self.window}")
        if self.photos and self.triplet_kind in TRIPLET_KINDS[2:]:
            raise CtlganError(f"--triplet-kind {self.triplet_kind} needs each face's z, so it cannot use --photos")

    @property
    def betas(self) -> tuple[float, float]:
        return self.momentum, 0.99

    def sized_for(self, exemplars: int) -> "AdaptSettings":
        """Fill in the default budget: about a minute for one exemplar, on two cores."""
        return replace(self, steps=self.steps or (10**9 if self.seconds else 70 + 30 * exemplars))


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
    kl=1000.0,
    r1=10.0,
    structure=False,
    guided=False,
    finish=0,
    window=0,
    pool=0,
    start="",
    scene_every=0,
    warp=False,
    save_every=120.0,
)

# The built-in styles: a run on real photos, with --photos and --aligned-photos.
_BUILT_IN = replace(
    _DEFAULT, steps=600, photo_share=1.0, learning_rate=0.03, window=160, views=32, pool=0, start="", warp=False
)
_LINES = replace(_BUILT_IN, broad=0.0)
# With two faces in a batch, each is the other's negative in the triplet.
_IN_PAIRS = replace(_BUILT_IN, steps=480, batch=2, window=128, pool=126, gram=6.0)
_ON_PAPER = replace(_IN_PAIRS, steps=700, pool=175, finish=1, broad=0.0)

PRESETS = {
    "default": _DEFAULT,
    "cartoon": replace(_ON_PAPER, triplet=4.5, gram=4.0, warp=True),
    "charcoal": replace(_BUILT_IN, triplet=4.0, grey=True),
    "engraving": replace(_IN_PAIRS, triplet=6.0, broad=0.0, grey=True),
    "fauve": replace(_BUILT_IN, triplet=3.0, broad=1.0),
    "modigliani": replace(_IN_PAIRS, triplet=7.0, warp=True),
    "mosaic": replace(_LINES, triplet=5.0),
    "mucha": replace(_LINES, triplet=4.0),
    "pointillist": replace(_BUILT_IN, triplet=5.0),
    "raphael": replace(_IN_PAIRS, steps=300, pool=98, start="rembrandt", triplet=3.0, colour=5.0),
    "rembrandt": replace(_BUILT_IN, triplet=2.5, keep_tone=0.6),
    "renoir": replace(_IN_PAIRS, steps=400, pool=112, start="van-gogh", triplet=2.2, colour=5.0, broad=1.0),
    "sketch": replace(_ON_PAPER, triplet=3.5, adversarial=1.5),
    "ukiyo-e": replace(_ON_PAPER, steps=600, pool=154, triplet=2.8, gram=5.0),
    "van-gogh": replace(_BUILT_IN, triplet=3.5),
    "woodcut": replace(_LINES, triplet=7.0, adversarial=0.7, finish=2),
    "sunglasses": replace(
        _DEFAULT,
        glasses=True,
        steps=300,
        triplet=12.0,
        gram=0.0,
        broad=0.0,
        pool=70,
        start="",
        scene_every=0,
        warp=False,
    ),
    "sketch-benchmark": replace(
        _LINES,
        steps=1200,
        learning_rate=0.025,
        adversarial=2.5,
        anchor_every=4,
        triplet=0.5,
        matching=2.0,
        colour=1.0,
        gram=3.0,
        judged=4,
        detail=2.0,
        finish=0,
        window=0,
        views=20,
        pool=400,
        keep_tone=0.0,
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
# A second run, from the first one's result: strokes are learned under a weak triplet, and the sitter under a strong.
PRESETS |= {
    f"{name}-likeness": replace(PRESETS[name], start=name, steps=160, seed=1, learning_rate=0.015, triplet=triplet)
    for name, triplet in {"fauve": 8.0, "mosaic": 7.0, "pointillist": 10.0, "van-gogh": 7.0}.items()
}
PRESETS["charcoal-likeness"] = replace(
    _IN_PAIRS, start="charcoal", steps=140, pool=49, seed=1, learning_rate=0.015, triplet=9.0, gram=8.0, grey=True
)
