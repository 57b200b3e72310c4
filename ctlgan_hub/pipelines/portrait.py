"""From photos to portraits: read, find faces and frame (`prepare`), then `encode`, then `render`."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch
from diffusers.utils import BaseOutput
from PIL import Image

from ctlgan_hub.devices import choose_device
from ctlgan_hub.errors import ModelError
from ctlgan_hub.faces.sitters import FoundFace
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.ctlgan.encoder import Encoder
from ctlgan_hub.pictures.read import Source, list_pictures
from ctlgan_hub.pipelines.base import FacePipeline, each_photo
from ctlgan_hub.pipelines.codes import Code, encode_view
from ctlgan_hub.pipelines.framing import Frame, Framing
from ctlgan_hub.pipelines.inversion import Inversion
from ctlgan_hub.pipelines.look import Look
from ctlgan_hub.pipelines.preparing import Prepared, bytes_in, prepare
from ctlgan_hub.pipelines.render import render_result
from ctlgan_hub.pipelines.reshaping import reshaped_views
from ctlgan_hub.pipelines.views import View
from ctlgan_hub.styles.load import Style, load_style


class Encoded(NamedTuple):
    """A photo that any style of the same base can render."""

    codes: list[list[Code]]
    faces: list[FoundFace | None]
    fingerprint: str

    @property
    def nbytes(self) -> int:
        return bytes_in(self.codes)


@dataclass
class PortraitOutput(BaseOutput):
    """
    Attributes:
        images: A photo's portraits are in the order of its faces, largest first.
        sources: For each image, the position of the photo that it came from.
        faces: For each image, its face's `number` and `box` in that photo; None for a whole photo.
        skipped: With `skip_bad`, why each photo that gave nothing was passed over, by its position.
    """

    images: list[Image.Image]
    sources: list[int]
    faces: list[FoundFace | None]
    skipped: dict[int, str]


class PortraitPipeline(FacePipeline):
    """Paints photos in one style.

    Example:
        >>> pipe = PortraitPipeline.from_style("sketch")
        >>> pipe("me.jpg").images[0].save("me.png")
    """

    _optional_components = ["encoder"]  # noqa: RUF012
    encoder: Encoder | None
    decoder: Decoder
    inversion = Inversion()  # how a photo's codes are found without an encoder

    def __init__(self, encoder: Encoder | None, decoder: Decoder) -> None:
        super().__init__()
        if encoder is not None and decoder.encoder is not encoder:
            decoder.pair_with(encoder)
        self.register_models(encoder=load_style(decoder).encoder, decoder=decoder)

    @classmethod
    def from_style(
        cls,
        style: Style | None = None,
        device: torch.device | str | None = None,
        *,
        base: Style | None = None,
        inversion: Inversion = inversion,
        **options: Any,
    ) -> "PortraitPipeline":
        """Open a built-in name, a saved style's folder, a Hub id (with its `revision` or `token`) or a `Decoder`.

        `base` reads the photos for a style that does not bring its own; alone, it gives its reconstructions.
        """
        decoder = load_style(style, base, **options)
        pipeline = cls(decoder.encoder, decoder).to(choose_device(device))
        pipeline.inversion = inversion
        return pipeline

    def companion(self, style: Style) -> Decoder:
        """A second style to blend with. A fine-tuned generator, which has no base of its own, takes this one's."""
        second = load_style(style)
        if second.encoder is None and second.source is None:
            second = load_style(second.alone(), self.decoder)
        return second

    def push_to_hub(self, repo_id: str, **options: Any) -> Any:  # type: ignore[override]
        """Push the style, as `Decoder.push_to_hub` does. `from_style` opens it again."""
        return self.decoder.push_to_hub(repo_id, **options)

    def __call__(
        self,
        photos: Source | Iterable[Source],
        *,
        frame: Frame | None = None,
        size: int | None = None,
        aspect: str = "1:1",
        face: int | Literal["all"] | None = None,
        aligned: bool = False,
        strength: float = 1.0,
        shape: float = 1.0,
        exaggerate: float | None = None,
        keep_tone: float | None = None,
        keep_colours: bool = False,
        background: str | None = None,
        blend_with: Style | None = None,
        blend: float = 0.5,
        seed: int = 0,
        w_scale: float = 1.0,
        skip_bad: bool = False,
    ) -> PortraitOutput:
        """Paint pictures or folders of them. `Framing` and `Look` explain the controls.

        With `skip_bad`, a photo that cannot be read or has no face is noted in the result, and raises no error.
        """
        framing = Framing(frame, size, aspect, face, aligned)
        second = None if blend_with is None else self.companion(blend_with)
        look = Look(strength, shape, keep_colours, second, blend, seed, w_scale, keep_tone, background, exaggerate)

        def paint(photo: Source) -> Iterable[tuple[Image.Image, FoundFace | None]]:
            prepared = self.prepare(photo, **vars(framing))
            return zip(self.paint(prepared, look), prepared.faces, strict=True)

        files = list_pictures(photos)
        results, sources, skipped = each_photo(self.progress_bar(files) if len(files) > 4 else files, paint, skip_bad)
        return PortraitOutput([image for image, _ in results], sources, [face for _, face in results], skipped)

    def paint_video(
        self,
        source: str | os.PathLike[str],
        target: str | os.PathLike[str],
        *,
        blend_with: Style | None = None,
        overwrite: bool = False,
        on_frame: Callable[[int, int], object] | None = None,
        **controls: Any,
    ) -> None:
        """Paint a clip into an MP4 file, which appears only once it is whole.

        Args:
            overwrite: Also replace a `target` that this package did not write.
            on_frame: Called with the number of frames that are done, and that of all. What it raises ends the run.
            controls: A photo's, from `frame` to `w_scale`. The default frame is the whole picture.
        """
        from ctlgan_hub.pipelines.video import VideoPainter, paint_clip  # photos need not wait for FFmpeg

        framing = Framing(**{x.name: controls.pop(x.name) for x in fields(Framing) if x.name in controls})
        look = Look(blend_with=None if blend_with is None else self.companion(blend_with), **controls)
        painter = partial(VideoPainter, self, framing=framing, look=look)
        paint_clip(painter, Path(source), Path(target), overwrite, self.progress_bar, on_frame)

    def prepare(self, photo: Source, faces: Sequence[FoundFace] | None = None, **options: Any) -> Prepared:
        """Read a photo, find its faces unless they are given, and frame them. `options` are those of `Framing`."""
        traits = self.decoder.traits
        whole = "--frame photo (frame='photo') paints any picture, and " * traits.paints_scenes
        return prepare(photo, faces, Framing(**options), traits, whole)

    @torch.no_grad()
    def encode(self, photos: Sequence[Prepared]) -> list[Encoded]:
        fingerprint = self.decoder.reader_fingerprint()
        return [Encoded([*map(self._encode, views)], faces, fingerprint) for views, faces in photos]

    @torch.no_grad()
    def render(self, photos: Sequence[Encoded], look: Look = Look()) -> list[list[Image.Image]]:  # noqa: B008
        """For each photo, a portrait of each face, or the one whole picture."""
        self.make_ready(look, {photo.fingerprint for photo in photos})
        return [[self._render([x.view for x in codes], look, codes) for codes in photo.codes] for photo in photos]

    @torch.no_grad()
    def paint(self, photo: Prepared, look: Look = Look()) -> list[Image.Image]:  # noqa: B008
        """`encode` and `render` in one, so that a face that changes shape is encoded only once."""
        self.make_ready(look)
        return [self._render(views, look) for views in photo.views]

    def make_ready(self, look: Look, fingerprints: Iterable[str] = ()) -> None:
        """Check that the look's styles read photos alike, and as the encoders with those `fingerprints` did."""
        if look.blend_with is not None:
            look.blend_with.to(self.decoder.device)
        readers = {*(fingerprints or [self.decoder.reader_fingerprint()])}
        readers |= {style.reader_fingerprint() for style, _ in look.shares(self.decoder)}
        if len(readers) > 1:
            raise ModelError(f"these styles need different encoders: {' and '.join(sorted(readers))}")

    def codes_for(self, views: Sequence[View], look: Look, known: Sequence[Code] = ()) -> list[Code]:
        """What one result is painted from. The `known` codes of its views serve unless the face changes shape."""
        if wanted := look.reshaping(self.decoder):
            views, known = reshaped_views(views, wanted, look.strength, self.decoder.device), ()
        return [code.to(self.decoder.device) for code in known or self._encode(views)]

    def _encode(self, views: Sequence[View]) -> list[Code]:
        search = None
        if self.encoder is None:
            search = partial(self.inversion, (self.decoder.source or self.decoder).to(self.decoder.device))
        return [encode_view(view, self.decoder, search) for view in views]

    def _render(self, views: Sequence[View], look: Look, known: Sequence[Code] = ()) -> Image.Image:
        pixels = render_result(self.codes_for(views, look, known), self.decoder, look)
        return Image.fromarray(pixels[0].contiguous().cpu().numpy())
