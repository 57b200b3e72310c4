"""A visitor's artworks, as a lesson sees them."""

from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image

from ctlgan_hub import read_exemplars, read_picture
from space import disk

CREDITS = {
    "malevich": "Kazimir Malevich, Self-portrait",
    "delaunay": "Robert Delaunay, Portrait of Jean Metzinger (detail)",
    "vermeer": "Johannes Vermeer, Girl with a Pearl Earring",
}
_LARGEST = (2048, 2048)


class Artwork(NamedTuple):
    picture: Image.Image
    eyes: list[tuple[float, float]] | None  # in its pixels


def read_artwork(file: str, eyes: Sequence[tuple[float, float]] | None = None) -> Artwork:
    """`eyes` are in shares of the width and the height."""
    picture = read_picture(disk.needed(file))
    picture.thumbnail(_LARGEST)
    return Artwork(picture, [(x * picture.width, y * picture.height) for x, y in eyes] if eyes else None)


def crop(artwork: Artwork, faces: bool) -> tuple[Image.Image, str | None]:
    """The part that is learned from and, on a base of `faces`, how it was chosen."""
    [found] = read_exemplars([artwork.picture], not faces, eyes=[artwork.eyes])
    how = "eyes marked" if artwork.eyes else "face found" if found.detected else "no face found"
    return found.face.crop, how if faces else None
