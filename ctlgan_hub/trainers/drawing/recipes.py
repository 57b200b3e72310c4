"""The settings of APDrawing's second phase, and its presets."""

from dataclasses import dataclass

from ctlgan_hub.pretrained import VGG16
from ctlgan_hub.trainers.drawing.data import DrawingSetSettings
from ctlgan_hub.trainers.settings import REQUIRED, setting


@dataclass(frozen=True)
class DrawingSettings(DrawingSetSettings):
    photos: tuple[str, ...] = setting((), "folders of aligned faces; each folder is drawn from equally often")
    bank: str = setting("", "the output of train_style_bank.py, or a Hub id (default: the built-in bank)")
    generator: str = setting("", "a generator to go on training; its architecture replaces the settings'")
    vgg: str = setting(VGG16, "VGG16 weights: a Hub id or a safetensors file")
    workers: int = setting(0, "processes that read --photos")
    use_bank: bool = setting(True, "codes are cosines to the bank; otherwise raw features, the paper's first ablation")
    grey: bool = setting(True, "photos enter as grey; otherwise in colour, the paper's second ablation")

    from_base: bool = setting(True, "use a base's encoder and fine layers, VGG discriminators and the guides")
    base: str = setting("", "a folder with encoder/ and decoder/ (default: the built-in base)")
    widths: tuple[int, ...] = setting((64, 32, 16, 16), "channels, coarsest first, of F, and of G if not --from-base")
    depth: int = setting(4, "residual blocks of each generator")
    learning_rate: float = setting(0.015, "Adam's rate for G's layers that have equalised weights")
    plain_rate: float = setting(1e-3, "Adam's rate for every other layer")

    adversarial: float = setting(1.8, "weight of the global discriminator")
    local: float = setting(0.12, "weight of each local discriminator")
    style: float = setting(0.4, "weight of the style loss")
    cycles: float = setting(0.2, "multiplies the cycle, truncation and photo discriminator's weights")
    cycle_every: int = setting(16, "steps between those that run the cycles")
    cycle_batch: int = setting(1, "pictures in each cycle, at most --batch")

    underdrawing: float = setting(3.0, "guide: weight of the photo in the reference's tones")
    matching: float = setting(3.0, "guide: weight of guided matching against the reference")
    gram: float = setting(1.5, "guide: weight of the reference's Gram matrices")
    content: float = setting(0.18, "guide: weight of the photo's normalised VGG features")
    detail: float = setting(0.4, "guide: weight of the photo's light and shade in the face")
    keep_features: float = setting(0.0, "guide: weight of the photo's own teeth, lips and eyes")


PRESETS = {
    "lite": DrawingSettings(steps=3000, batch=2),
    # Goes on from lite's --generator, and gives back the smiles that a long run takes away.
    "lite-finish": DrawingSettings(
        generator=REQUIRED,
        steps=360,
        batch=2,
        seed=1,
        learning_rate=0.005,
        adversarial=1.3,
        content=0.3,
        detail=0.7,
        keep_features=25.0,
    ),
    "paper": DrawingSettings(
        steps=200_000,  # 200 epochs of 1,000 photos
        batch=1,
        resolution=512,
        from_base=False,
        widths=(256, 128, 64),
        depth=9,
        learning_rate=7e-4,  # moves an equalised 3x3 convolution of 256 channels as 1.5e-5 moves a plain one
        plain_rate=1.5e-5,
        adversarial=1.0,
        local=0.5,
        style=1.0,
        cycles=1.0,
        cycle_every=1,
    ),
}
