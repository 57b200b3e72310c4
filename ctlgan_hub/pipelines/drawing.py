"""From a photo and a reference drawing to a portrait drawn in the reference's style."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from diffusers.utils import BaseOutput
from PIL import Image
from torch import Tensor

from ctlgan_hub.devices import choose_device
from ctlgan_hub.errors import CtlganError, ModelError, PictureError
from ctlgan_hub.faces.paper import is_blank, prepare_drawing
from ctlgan_hub.faces.sitters import FoundFace
from ctlgan_hub.hub.cards import Card
from ctlgan_hub.models.ctlgan.decoder import Traits
from ctlgan_hub.models.drawing.generator import BUILT_IN, DrawingGenerator
from ctlgan_hub.models.drawing.style_bank import StyleBank
from ctlgan_hub.models.examples import example_faces
from ctlgan_hub.pictures.geometry import Size
from ctlgan_hub.pictures.paper import background_colour, on_paper
from ctlgan_hub.pictures.read import Source, list_pictures, name_of, read_picture
from ctlgan_hub.pictures.tensors import contact_sheet, to_bytes, to_tensor
from ctlgan_hub.pipelines.base import FacePipeline, each_photo
from ctlgan_hub.pipelines.framing import Frame, drawing_framing
from ctlgan_hub.pipelines.inking import Sitting, draw_sitting, sitting_for
from ctlgan_hub.pipelines.look import Look
from ctlgan_hub.pipelines.preparing import Prepared, bytes_in, prepare
from ctlgan_hub.pipelines.tiles import enlarged
from ctlgan_hub.vectors.plot import Plot
from ctlgan_hub.vectors.plotter import plotter_svg
from ctlgan_hub.vectors.tracing import traced_svg

Reference = Source | int | Tensor  # a drawing, a bank entry's name or number, or a code from `encode_reference`

_ENTRIES_ON_CARD = 4
_TRAITS = Traits(size=256, input_size=256, has_structure=True, faces=True, lite=True)  # framed as on the built-in base


@dataclass
class DrawingOutput(BaseOutput):
    """As a `PortraitOutput`. `code` is the style that the images were drawn in."""

    images: list[Image.Image]
    sources: list[int]
    code: list[float]
    skipped: dict[int, str]
    faces: list[FoundFace | None]


class Studied(Prepared):
    """A framed photo, with the work that its drawings in every style share."""

    sittings: list[Sitting]

    @property
    def nbytes(self) -> int:
        return bytes_in([self.views, self.sittings])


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
        frame: Frame | None = None,
        size: int | None = None,
        aspect: str = "1:1",
        face: int | Literal["all"] | None = None,
        aligned: bool = False,
        background: str | None = None,
        seed: int = 0,
        skip_bad: bool = False,
    ) -> DrawingOutput:
        """Draw the faces in pictures or folders of them. `Framing` explains the framing, and `draw` the rest.

        With `skip_bad`, a photo that cannot be read or has no face is noted in the result, and raises no error.
        """
        framing = drawing_framing(frame=frame, size=size, aspect=aspect, face=face, aligned=aligned)
        Look(seed=seed, background=background)  # a bad one is refused before any work
        code = self.encode_reference(reference, blend_with, blend)

        def draw(photo: Source) -> Iterable[tuple[Image.Image, FoundFace | None]]:
            framed = self.frame(photo, **vars(framing))
            return zip(self.draw(framed, code, seed, background), framed.faces, strict=True)

        results, sources, skipped = each_photo(list_pictures(photos), draw, skip_bad)
        return DrawingOutput([x for x, _ in results], sources, code.tolist(), skipped, [x for _, x in results])

    @torch.no_grad()
    def encode_reference(self, reference: Reference, blend_with: Reference | None = None, blend: float = 0.5) -> Tensor:
        """A style code, which can stand in for the reference in later calls. `blend` is the second style's share."""
        Look(blend=blend)  # it has the bounds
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

    def frame(self, photo: Source, faces: Sequence[FoundFace] | None = None, **options: Any) -> Studied:
        """Read a photo, find its faces unless they are given, frame and study them. `options` are `Framing`'s."""
        studied = Studied(*prepare(photo, faces, drawing_framing(**options), _TRAITS))
        studied.sittings = [sitting_for(view, self.generator) for [view] in studied.views]
        return studied

    def draw(self, photo: Studied, code: Tensor, seed: int = 0, background: str | None = None) -> list[Image.Image]:
        """A drawing of each face. `seed` changes the strokes, and `background` is the paper: white unless given."""
        paper = background_colour(background)
        pairs = zip(photo.sittings, photo.views, strict=True)
        return [on_paper(self._grey(sitting, view.size, code, seed), paper) for sitting, [view] in pairs]

    @torch.no_grad()
    def _grey(self, sitting: Sitting, size: Size, code: Tensor, seed: int) -> Image.Image:
        grey = enlarged(draw_sitting(sitting, self.generator, code, seed), size)
        return Image.fromarray(to_bytes(grey)[0, :, :, 0].cpu().numpy())

    def prepare(self, photo: Source, aligned: bool = False) -> list[Image.Image]:
        """A photo's aligned faces, largest first, at the size that the generator was trained on."""
        side = self.generator.config.resolution
        framed = prepare(photo, None, drawing_framing(frame="face", size=side, aligned=aligned), _TRAITS)
        return [view.photo() for [view] in framed.views]

    def render(self, faces: Sequence[Image.Image], code: Tensor, seed: int = 0) -> list[Image.Image]:
        """A drawing of each aligned face, at its own size."""
        return [self.draw(self.frame(x, size=min(x.size), aligned=True), code, seed)[0] for x in faces]

    @staticmethod
    def to_svg(drawing: Image.Image) -> str:
        """Trace a drawing into filled curves on its paper: in black alone, or in up to seven greys."""
        return traced_svg(drawing)

    @staticmethod
    def to_plotter(drawing: Image.Image, **options: Any) -> str:
        """An SVG of a drawing as the strokes of one pen, in millimetres. `options` are those of `Plot`."""
        return plotter_svg(drawing, Plot(**options))
