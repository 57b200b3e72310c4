"""Changes of framing and of look that make the base fit for whole photos and for artworks."""

import math

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageChops, ImageEnhance, ImageFilter, ImageOps

from ctlgan_hub.models.ctlgan.regions import Region

Labelled = tuple[Image.Image, Image.Image]


def _colour(rng: Generator, low: int = 0, high: int = 256) -> tuple[int, ...]:
    return tuple(np.clip(rng.integers(low, high) + rng.normal(0, 25, 3), 0, 255).astype(int).tolist())


def jitter(picture: Image.Image, labels: Image.Image, rng: Generator) -> Labelled:
    """The few pixels by which two alignments of one face differ."""
    side = picture.width * rng.uniform(0.94, 1)
    left, top = rng.uniform(0, picture.width - side, 2)
    box = (left, top, left + side, top + side)
    return picture.resize(picture.size, Image.Resampling.LANCZOS, box), labels.resize(labels.size, 0, box)


def reframe(picture: Image.Image, labels: Image.Image, rng: Generator) -> Labelled:
    """Zoom, turn and shift; small pictures may be repeated, as in a group photo."""
    size = picture.width
    side = round(size * math.exp(rng.uniform(math.log(0.25), math.log(2))))
    scene, scene_labels = Image.new("RGB", (size, size), _colour(rng)), Image.new("L", (size, size), Region.BACKGROUND)
    picture = picture.resize((side, side), Image.Resampling.LANCZOS).convert("RGBA")
    labels = labels.resize((side, side), 0)
    for _ in range(rng.integers(1, 2 + size // side) ** 2 if side < 0.7 * size else 1):
        angle = rng.normal(0, 15)
        turned = picture.rotate(angle, Image.Resampling.BICUBIC)
        reach = abs(size - side) / 2 + size / 8
        x, y = np.round((size - side) / 2 + rng.uniform(-reach, reach, 2)).astype(int).tolist()
        scene.paste(turned, (x, y), turned)
        scene_labels.paste(labels.rotate(angle), (x, y), turned.getchannel("A").point(lambda a: 255 * (a > 127)))
    return scene, scene_labels


def crop_tightly(picture: Image.Image, labels: Image.Image, rng: Generator) -> Labelled:
    """An aligned frame that runs off its picture, filled with one colour as alignment does."""
    margins = (rng.uniform(0, 0.24, 4) * (rng.random(4) < 0.7) * picture.width).astype(int).tolist()
    border = (margins[0], margins[1], margins[2], margins[3] // 2)
    return (
        ImageOps.expand(ImageOps.crop(picture, border), border, _colour(rng)),
        ImageOps.expand(ImageOps.crop(labels, border), border, Region.BACKGROUND),
    )


def _pencil(picture: Image.Image, rng: Generator) -> Image.Image:
    grey = picture.convert("L")
    sharp, soft = np.asarray(grey) + 8.0, np.asarray(grey.filter(ImageFilter.GaussianBlur(rng.uniform(1, 8)))) + 8.0
    lines = np.minimum(sharp / soft, 1) ** rng.uniform(1, 5)
    shade = np.minimum(sharp / (sharp.mean() * rng.uniform(0.4, 1.2)), 1) ** rng.uniform(0, 1)
    return Image.fromarray((rng.uniform(215, 255) * lines * shade).astype(np.uint8))


def _ink(picture: Image.Image, rng: Generator) -> Image.Image:
    """Pencil cut to black and white, with flat or hatched shadows."""
    tone = np.asarray(_pencil(picture, rng).filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 1.2)))) / 255
    y, x = np.indices(tone.shape)
    angle, period = rng.uniform(0, math.pi), rng.uniform(2.5, 6)
    hatch = np.sin((x * math.cos(angle) + y * math.sin(angle) + 20 * tone) * 2 * math.pi / period)
    level = np.quantile(tone, rng.uniform(0.15, 0.45)) + rng.choice([0, 0.12, 0.25]) * hatch
    return Image.fromarray((255 * np.clip(0.5 + (tone - level) * rng.uniform(4, 20), 0, 1)).astype(np.uint8))


def _flat(picture: Image.Image, rng: Generator) -> Image.Image:
    """A print or a cartoon: a few flat colours under dark outlines."""
    smooth = picture.reduce(2).filter(ImageFilter.MedianFilter(3)).resize(picture.size, Image.Resampling.BICUBIC)
    colours = smooth.quantize(int(rng.integers(4, 12)), Image.Quantize.FASTOCTREE).convert("RGB")
    colours = ImageEnhance.Brightness(colours).enhance(rng.uniform(1, 1.6))
    return ImageChops.multiply(colours, _pencil(picture, rng).convert("RGB"))


def _painted(picture: Image.Image, rng: Generator) -> Image.Image:
    """Coloured streaks in place of fine detail."""
    size = picture.width
    grain = rng.normal(128, rng.uniform(8, 40), (rng.integers(12, 40), rng.integers(60, 200), 1))
    grain = np.clip(grain + rng.normal(0, 8, (*grain.shape[:2], 3)), 0, 255).astype(np.uint8)
    streaks = Image.fromarray(grain).resize((size * 3 // 2,) * 2, Image.Resampling.BILINEAR)
    streaks = streaks.rotate(rng.uniform(0, 180)).crop((size // 4, size // 4, size // 4 + size, size // 4 + size))
    return ImageChops.overlay(picture.filter(ImageFilter.GaussianBlur(rng.uniform(0, 1.5))), streaks)


def recolour(picture: Image.Image, rng: Generator) -> Image.Image:
    mix = np.eye(3) + rng.normal(0, rng.uniform(0, 0.25), (3, 3))
    mix *= rng.uniform(0.6, 1.2) * rng.uniform(0.85, 1.15, (3, 1)) / np.maximum(mix.sum(1, keepdims=True), 0.5)
    offset = rng.normal(0, 12, (3, 1)) + rng.uniform(-10, 30)
    picture = picture.convert("RGB", tuple(np.hstack([mix, offset]).ravel().tolist()))
    return ImageEnhance.Color(picture).enhance(rng.uniform(0.4, 1.6))


def restyle(picture: Image.Image, rng: Generator) -> Image.Image:
    """One of several crude imitations of an artwork, so that labels drawn on photos teach the parser about art."""
    looks = (lambda p, _: p.convert("L"), _pencil, _pencil, _ink, _flat, _painted, _painted, recolour)
    picture = looks[rng.integers(len(looks))](picture, rng)
    tinted = rng.random() < (0.15 if picture.mode == "L" else 0.7)
    return recolour(picture.convert("RGB"), rng) if tinted else picture.convert("RGB")
