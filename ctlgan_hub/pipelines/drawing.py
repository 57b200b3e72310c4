"""From a photo and a reference drawing to a portrait drawn in the reference's style."""

import io
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import vtracer
from diffusers.utils import BaseOutput
from PIL import Image
from torch import Tensor

from ctlgan_hub.devices import choose_device, fast_precision
from ctlgan_hub.errors import CtlganError, ModelError, PictureError
from ctlgan_hub.faces.exposure import lifted_if_dim
from ctlgan_hub.faces.paper import is_blank, prepare_drawing
from ctlgan_hub.faces.sitters import find_faces
from ctlgan_hub.hub.cards import Card
from ctlgan_hub.models.drawing.generator import BUILT_IN, DrawingGenerator
from ctlgan_hub.models.drawing.style_bank import StyleBank
from ctlgan_hub.models.examples import example_faces
from ctlgan_hub.pictures.read import Source, list_pictures, name_of, open_photo, read_picture
from ctlgan_hub.pictures.tensors import contact_sheet, to_pictures, to_tensor
from ctlgan_hub.pipelines.base import FacePipeline, each_photo, no_face_in

Reference = Source | int | Tensor  # a drawing, a bank entry's name or number, or a code from `encode_reference`

_ENTRIES_ON_CARD = 4
_TRACE_SCALE = 3
_TRACE_GREYS = 8


@dataclass
class DrawingOutput(BaseOutput):
    """`images[i]` came from the photo at position `sources[i]`. `code` is the style that they were drawn in."""

    images: list[Image.Image]
    sources: list[int]
    code: list[float]
    skipped: dict[int, str]


class DrawingPipeline(FacePipeline):
    """Draws photos in the style of any drawing, with no training.

    Example:
        >>> pipe = DrawingPipeline.from_pretrained()
        >>> pipe("me.jpg", reference="drawing.png").images[0].save("me.png")
    """

    card = Card(
        "Draws a photo in the style of a reference drawing, with no training.",
        usage="from ctlgan_hub import DrawingPipeline\n\n"
        'pipe = DrawingPipeline.from_pretrained({source})\npipe("me.jpg", reference="drawing.png").images[0].show()',
        drawing=True,
    )
    bank: StyleBank
    generator: DrawingGenerator

    def __init__(self, bank: StyleBank, generator: DrawingGenerator) -> None:
        super().__init__()
        wanted, given = generator.config.bank_fingerprint, bank.fingerprint()
        if wanted not in (None, given):
            raise ModelError(f"the generator was trained with bank {wanted}, and cannot be used with bank {given}")
        self.register_models(bank=bank.eval(), generator=generator.eval())

    @classmethod
    def from_pretrained(  # type: ignore[override]
        cls,
        pretrained_model_name_or_path: str | os.PathLike[str] | None = None,
        device: torch.device | str | None = None,
        **options: Any,
    ) -> "DrawingPipeline":
        """Open the built-in model, or a folder or Hub repo from `train_drawing.py` or `save_pretrained`."""
        return super().from_pretrained(pretrained_model_name_or_path or BUILT_IN, **options).to(choose_device(device))

    def card_picture(self) -> Image.Image:
        """Each example face, and its drawing in the style of the bank's first entries."""
        codes = [self.encode_reference(entry) for entry in range(len(self.bank.centres))[:_ENTRIES_ON_CARD]]
        faces = example_faces(self.generator.config.resolution)
        return contact_sheet([to_tensor([face, *(self.render([face], code)[0] for code in codes)]) for face in faces])

    def __call__(
        self,
        photos: Source | Iterable[Source],
        reference: Reference = 0,
        *,
        blend_with: Reference | None = None,
        blend: float = 0.5,
        aligned: bool = False,
        seed: int = 0,
        skip_bad: bool = False,
    ) -> DrawingOutput:
        """Draw each face in pictures or folders of them. `aligned` is about the photos; `seed` changes the strokes.

        With `skip_bad`, a photo that cannot be read or has no face is noted in the result, and raises no error.
        """
        code = self.encode_reference(reference, blend_with, blend)
        images, sources, skipped = each_photo(
            list_pictures(photos), lambda photo: self.render(self.prepare(photo, aligned), code, seed), skip_bad
        )
        return DrawingOutput(images, sources, code.tolist(), skipped)

    @torch.no_grad()
    def encode_reference(self, reference: Reference, blend_with: Reference | None = None, blend: float = 0.5) -> Tensor:
        """A style code, which can stand in for the reference in later calls. `blend` is the second style's share."""
        if not 0 <= blend <= 1:
            raise CtlganError(f"blend must be from 0 to 1, not {blend}")
        if isinstance(reference, Tensor):
            code = reference.to(self.generator.code_mean)
            if code.shape != self.generator.code_mean.shape or not code.isfinite().all():
                raise CtlganError(f"a style code is a vector of {self.generator.config.code_size} finite numbers")
        else:
            if isinstance(reference, str) and reference in self.entries and not Path(reference).is_file():
                reference = self.entry_number(reference)
            feature = self._entry(reference) if isinstance(reference, int) else self._feature(reference)
            code = self.bank.code(feature[None])[0] if self.generator.config.use_bank else feature
        return code if blend_with is None else code.lerp(self.encode_reference(blend_with), blend)

    @property
    def entries(self) -> list[str]:
        """The names of the bank's entries, which its facts list; if they do not, the numbers."""
        names, count = self.bank.facts.get("entries"), len(self.bank.centres)
        return [*map(str, names if isinstance(names, list) and len(names) == count else range(count))]

    def entry_number(self, entry: str | int) -> int:
        """The number of the entry that has this name or number."""
        for number, name in enumerate(self.entries):
            if str(entry) in (name, str(number)):
                return number
        names = "" if self.entries[0] == "0" else f"; their names are {', '.join(self.entries)}"
        raise CtlganError(f"the bank's entries are numbered from 0 to {len(self.entries) - 1}, not {entry}{names}")

    def _entry(self, number: int) -> Tensor:
        centre = self.bank.centres[self.entry_number(number)]
        return centre / centre.norm()

    def _feature(self, source: Source) -> Tensor:
        if is_blank(picture := read_picture(source)):
            raise PictureError(f"{name_of(source)} is blank, so it has no style to follow")
        drawing = prepare_drawing(picture, size=self.bank.config.resolution)
        return self.bank.features(to_tensor([drawing], self.bank.device))[0]

    def prepare(self, photo: Source, aligned: bool = False) -> list[Image.Image]:
        """Read a photo and cut out its faces, largest first."""
        picture = open_photo(photo)
        if not (faces := find_faces(picture, aligned)):
            raise no_face_in(picture)
        return [face.crop(picture, self.generator.config.resolution) for face in faces]

    @torch.no_grad()
    def render(self, faces: Sequence[Image.Image], code: Tensor, seed: int = 0) -> list[Image.Image]:
        """An RGB drawing of each aligned face."""
        with fast_precision(code.device):
            drawn = [self.generator(lifted_if_dim(to_tensor([x], code.device)), code[None], seed) for x in faces]
        return [to_pictures(x.expand(-1, 3, -1, -1))[0] for x in drawn]

    @staticmethod
    def to_svg(drawing: Image.Image) -> str:
        """Trace a drawing into filled curves, in black, white and six greys."""
        grey = drawing.convert("L").resize([side * _TRACE_SCALE for side in drawing.size], Image.Resampling.LANCZOS)  # type: ignore[arg-type]
        step, file = 255 / (_TRACE_GREYS - 1), io.BytesIO()
        grey.point(lambda level: round(step * round(level / step))).convert("RGB").save(file, "PNG")
        # By position, since vtracer 0.6.15 crashes Python 3.14 on any keyword. None is its default.
        speckle, colour_bits, layer_difference, decimals = 4, 8, 8, 1
        options = None, None, None, speckle, colour_bits, layer_difference, None, None, None, None, decimals
        return vtracer.convert_raw_image_to_svg(file.getvalue(), "png", *options)
