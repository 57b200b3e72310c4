"""From a scan or a phone photo of a drawing to grey ink on white paper, in the aligned frame."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage
from scipy.spatial import ConvexHull

from ctlgan_hub.faces.align import as_aligned
from ctlgan_hub.faces.artwork import find_artwork_face
from ctlgan_hub.models.ctlgan.encoder import INPUT_SIZE

_SHEET_SIDE = 256  # the sheet is looked for at this size
_MAP_SIDE = 64  # the paper's brightness is estimated at this size
_WIDEST_INK = 21  # on that map; anything dark that is wider is taken for a shadow
_DEEPEST_SHADOW = 0.6  # against the brightest paper
_WHITE = 0.94  # against the paper around it; lighter marks are its grain
_FAINTEST_MARK = 7  # grey levels between neighbouring pixels of a smoothed picture
_SMALLEST_SHEET = 0.08  # of the picture


def is_blank(picture: Image.Image) -> bool:
    """Whether the middle of the picture is one even surface with no marks on it, whatever lies around that."""
    grey = ndimage.gaussian_filter(np.asarray(picture.convert("L").resize((_SHEET_SIDE, _SHEET_SIDE)), np.float32), 1)
    marks = ndimage.morphological_gradient(grey, 3) > _FAINTEST_MARK
    surfaces = ndimage.label(~marks)[0]
    middle = surfaces[_SHEET_SIDE // 3 : -_SHEET_SIDE // 3, _SHEET_SIDE // 3 : -_SHEET_SIDE // 3]
    sheet = surfaces == np.bincount(middle.ravel(), minlength=2)[1:].argmax() + 1
    if sheet.mean() < _SMALLEST_SHEET:
        return False
    # A sheet is convex, so whatever interrupts its hull is drawn on it.
    points, hull = np.argwhere(sheet.T), Image.new("1", (_SHEET_SIDE, _SHEET_SIDE))
    ImageDraw.Draw(hull).polygon(points[ConvexHull(points).vertices].ravel().tolist(), 1)
    return bool(marks[ndimage.binary_erosion(np.asarray(hull), iterations=6)].mean() < 0.004)


def clean_paper(picture: Image.Image) -> Image.Image:
    """Divide out the paper's tint and lighting. The result is RGB, with equal channels."""
    grey = picture.convert("L")
    small = np.asarray(grey.resize((_MAP_SIDE, _MAP_SIDE), Image.Resampling.BOX))
    paper = ndimage.grey_closing(small, _WIDEST_INK, mode="nearest")
    paper = np.maximum(paper, max(round(_DEEPEST_SHADOW * int(paper.max())), 1))
    light = Image.fromarray(paper).filter(ImageFilter.BoxBlur(2)).resize(grey.size, Image.Resampling.BILINEAR)
    ratio = np.asarray(grey, np.float32) / (_WHITE * np.asarray(light, np.float32))
    return Image.fromarray((255 * ratio.clip(max=1)).round().astype(np.uint8)).convert("RGB")


def frame_drawing(picture: Image.Image, aligned: bool = False, size: int = INPUT_SIZE) -> Image.Image:
    """In grey: the largest face, padded with paper, or the central square if the detector finds no face."""
    face = None if aligned else find_artwork_face(picture, size)
    if face is None:
        return as_aligned(picture, size).crop.convert("L")
    grey = face.crop.convert("L")
    paper = round(np.quantile(np.asarray(grey)[np.asarray(face.valid) > 0], 0.85))
    return Image.composite(grey, Image.new("L", grey.size, paper), face.valid)


def prepare_drawing(picture: Image.Image, aligned: bool = False, size: int = INPUT_SIZE) -> Image.Image:
    """What the style extractor and the discriminators see of a drawing."""
    return clean_paper(frame_drawing(picture, aligned, size))
