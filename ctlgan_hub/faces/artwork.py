"""Finding the sitter of a painting or a drawing, whose strokes hide a face from a detector of photos."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageOps

from ctlgan_hub.faces.align import Face, align, aligned_side
from ctlgan_hub.faces.cascade import SMALLEST_FACE, find_boxes
from ctlgan_hub.faces.confirm import agreement
from ctlgan_hub.faces.detect import SEARCH_SIDE, candidates
from ctlgan_hub.models.ctlgan.encoder import INPUT_SIZE
from ctlgan_hub.pictures.read import Picture

_LEAST_SCORE = 0.8
_LENIENT = (0.4, 0.2, 0.2)  # scores that pass the detector's three networks
_SIDES, _MARGIN = (96, 128, 200, 320), 24  # at these sizes strokes merge into shading
_SKIN = (170, 120, 95)
_SMALLEST_SITTER = 0.16  # an aligned frame's share of the short side; anything smaller is a pattern of strokes
_SCORE_WEIGHT = 0.3  # of the detector's score, beside the parser's agreement
_CONVINCING = 0.9  # of the two together
_SIZE_WEIGHT = 0.3  # of a guess's size, in the choice among convincing ones


def find_artwork_face(picture: Picture, size: int = INPUT_SIZE) -> Face | None:
    """The largest face that is found as in a photo, or else the best of many guesses, aligned."""
    for face in candidates(picture, SEARCH_SIDE, 0, 0, _LEAST_SCORE):
        if _merit(picture, *face):
            return align(picture, face.landmarks, size)
    small = _reduced(picture, 2 * _SIDES[-1])
    guesses = [(_merit(small, landmarks, score), landmarks) for landmarks, score in _guesses(small)]
    merit, best = max(guesses, key=lambda guess: guess[0], default=(0, np.empty(0)))
    return align(picture, best * max(picture.size) / max(small.size), size) if merit else None


def _guesses(picture: Image.Image) -> Iterator[tuple[np.ndarray, float]]:
    """Landmarks and scores from small copies, in their own colours and in those of skin."""
    for side in _SIDES:
        small = ImageOps.autocontrast(_reduced(picture, side), 1, preserve_tone=True)
        tinted = ImageOps.colorize(small.convert("L"), "black", "white", _SKIN)
        for copy in (small, tinted) if min(small.size) >= SMALLEST_FACE else ():
            for face in find_boxes(ImageOps.expand(copy, _MARGIN, "grey"), _LENIENT):
                yield (face.points - _MARGIN) * max(picture.size) / max(small.size), face.score


def _reduced(picture: Picture, side: int) -> Image.Image:
    width, height = (max(round(length * min(side / max(picture.size), 1)), 1) for length in picture.size)
    return picture.resize((width, height), Image.Resampling.BOX, reducing_gap=1.0)


def _merit(picture: Picture, landmarks: np.ndarray, score: float) -> float:
    """0 for what is not the sitter."""
    share = aligned_side(landmarks) / min(picture.size)
    evidence = share > _SMALLEST_SITTER and agreement(picture, landmarks) + _SCORE_WEIGHT * score
    return evidence + _SIZE_WEIGHT * min(share, 1) if evidence > _CONVINCING else 0
