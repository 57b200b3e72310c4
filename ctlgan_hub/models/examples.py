"""The faces that a model shows itself on, on its card: aligned crops of two public-domain photos."""

from PIL import Image

from ctlgan_hub import pretrained
from ctlgan_hub.pictures.read import read_picture


def example_faces(size: int) -> list[Image.Image]:
    return [read_picture(file).resize((size, size)) for file in sorted(pretrained.EXAMPLES.glob("*.jpg"))]
