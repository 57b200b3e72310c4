"""Drawings to test on, and readers of our SVGs that share no code with the writers."""

import re
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
from PIL import Image, ImageChops, ImageDraw
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

FINE = 4  # shapes are drawn this much larger and reduced, which gives them soft edges


def sheet(draw, size=(256, 256)):
    """`draw` takes an `ImageDraw` of a sheet that is `FINE` times the size."""
    picture = Image.new("L", (FINE * size[0], FINE * size[1]), 255)
    draw(ImageDraw.Draw(picture))
    return picture.reduce(FINE)


def doodle(seed, size=(256, 256), greys=(0,)):
    """Discs and lines."""
    chance = np.random.default_rng(seed)

    def draw(pen):
        for x, y, u, v in (FINE * chance.random((4, 4)) * (size * 2)).tolist():
            pen.circle((x, y), 20 + u / 8, int(chance.choice(greys)))
            pen.line((x, v, u, y), 0, 3 * FINE)

    return sheet(draw, size)


def noise(side, grain):
    levels = gaussian_filter(np.random.default_rng(0).normal(size=(side, side)), grain)
    return Image.fromarray((128 + 100 * levels / levels.std()).clip(0, 255).astype(np.uint8))


def tone(picture, blur):
    return gaussian_filter(1 - np.asarray(picture.convert("L")) / 255, blur)


def strokes(svg):
    return [np.array([x.split(",") for x in path.split()], float) for path in re.findall(r'd="M([^"]+)"', svg)]


def length(lines):
    return sum(np.hypot(*np.diff(line, axis=0).T).sum() for line in lines)


def plotted(svg, box, size):
    """What the pen leaves in a box of (left, top, width) millimetres."""
    scale, pen = size[0] / box[2], float(re.search(r'stroke-width="(.*?)"', svg)[1])
    pieces = (pair for line in strokes(svg) for pair in pairwise(scale * (line - box[:2])))
    points = np.concatenate([np.linspace(a, b, int(4 * np.hypot(*(b - a))) + 2) for a, b in pieces])
    places = (np.indices((2 * size[0], 2 * size[1])).T + 0.5) / 2
    distances = KDTree(points).query(places, distance_upper_bound=scale * pen)[0]
    return Image.fromarray(np.uint8(255) * (distances > scale * pen / 2)).reduce(2)


def filled(svg, size):
    """A traced SVG, in grey on white."""
    root = ElementTree.fromstring(svg)
    picture = Image.new("L", (FINE * size[0], FINE * size[1]), 255)
    scale, t = picture.width / float(root.get("viewBox").split()[2]), np.linspace(0, 1, 9)[:, None]
    for path in root.findall("{*}path"):
        inside, start = Image.new("1", picture.size), np.zeros(2)
        for loop in path.get("d").split("m")[1:]:
            numbers = np.array(re.findall(r"-?\d+", loop), float)
            start = here = start + numbers[:2]
            points = []
            for control, end in numbers[2:].reshape(-1, 2, 2):
                points += [*map(tuple, scale * (here + 2 * t * (1 - t) * control + t**2 * end))]
                here = here + end
            ImageDraw.Draw(one := Image.new("1", picture.size)).polygon(points, 1)
            inside = ImageChops.logical_xor(inside, one)
        ink = Image.new("L", picture.size, path.get("fill"))
        picture.paste(Image.blend(picture, ink, float(path.get("fill-opacity", 1))), mask=inside)
    return picture.reduce(FINE)
