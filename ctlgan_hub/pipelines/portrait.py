"""From photos to portraits: prepare, encode, render."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, NamedTuple

import torch
import torch.nn.functional as F
from diffusers.utils import BaseOutput
from PIL import Image
from torch import Tensor

from ctlgan_hub.devices import choose_device, compute_dtype, fast_precision
from ctlgan_hub.errors import CtlganError, ModelError
from ctlgan_hub.faces.align import SIZE, Face, align, as_aligned, ffhq_transform
from ctlgan_hub.faces.paste import head_mask, paste
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.ctlgan.encoder import Encoder
from ctlgan_hub.models.ctlgan.folded import folded
from ctlgan_hub.models.filters import resized
from ctlgan_hub.pictures.read import Source, list_pictures, open_photo
from ctlgan_hub.pictures.tensors import to_pictures, to_tensor
from ctlgan_hub.pipelines.base import FacePipeline
from ctlgan_hub.pipelines.inversion import Inversion
from ctlgan_hub.pipelines.look import Look, as_expected
from ctlgan_hub.styles.load import Style, load_style

LONGEST_SIDE = 1536  # of a whole picture's portrait
LARGEST_CROP = 512  # a big face in a whole picture is painted at up to this size
BATCH = 16


class Prepared(NamedTuple):
    """A photo's faces and, for `frame="photo"`, the picture at `scale` times its own size."""

    faces: list[Face]
    scene: Image.Image | None = None
    scale: float = 1.0


class Code(NamedTuple):
    pictures: Tensor
    z_plus: Tensor
    structure: Tensor | None

    def rows(self) -> list["Code"]:
        return [Code(*(x if x is None else x[row : row + 1] for x in self)) for row in range(len(self.pictures))]  # type: ignore[arg-type]


class Encoded(NamedTuple):
    """A photo that any style of the same base can render."""

    photo: Prepared
    faces: list[Code]
    scene: Code | None
    fingerprint: str


@dataclass
class PortraitOutput(BaseOutput):
    """`images[i]` came from the photo at position `sources[i]`; a photo's faces are in order of size."""

    images: list[Image.Image]
    sources: list[int]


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
        frame: Literal["face", "photo"] = "face",
        aligned: bool = False,
        strength: float = 1.0,
        shape: float = 1.0,
        keep_colours: bool = False,
        blend_with: Style | None = None,
        blend: float = 0.5,
        seed: int = 0,
        w_scale: float = 1.0,
    ) -> PortraitOutput:
        """Paint paths, folders or PIL images: each face on its own, or each whole picture. See `Look` for the rest."""
        second = None if blend_with is None else self.companion(blend_with)
        look = Look(strength, shape, keep_colours, second, blend, seed, w_scale)
        files, results = list_pictures(photos), []
        starts = range(0, len(files), BATCH)
        for start in self.progress_bar(starts) if len(starts) > 1 else starts:
            prepared = [self.prepare(file, frame=frame, aligned=aligned) for file in files[start : start + BATCH]]
            results += self.render(self.encode(prepared), look)
        return PortraitOutput(
            images=[image for images in results for image in images],
            sources=[index for index, images in enumerate(results) for _ in images],
        )

    def prepare(self, photo: Source, *, frame: Literal["face", "photo"] = "face", aligned: bool = False) -> Prepared:
        """Read a photo and cut out its faces or, if the base is not of faces, its central square."""
        if frame not in ("face", "photo"):
            raise CtlganError(f"frame must be 'face' or 'photo', not {frame!r}")
        if frame == "photo" and not self.decoder.traits.paints_scenes:
            raise CtlganError("this style's base paints only square crops: the whole-photo frame needs a lite base")
        picture, config = open_photo(photo), self.decoder.config
        if frame == "face":
            size = max(config.resolution, SIZE)
            return Prepared(self.find_faces(picture, aligned or not config.faces, size))
        scale = min(LONGEST_SIDE / max(picture.size), 1.0)
        if aligned:
            faces = [as_aligned(picture, _crop_size(min(picture.size) * scale))]
        else:
            faces = [
                align(picture, points, _crop_size(math.hypot(*ffhq_transform(points, 1)[:2, 0]) * scale))
                for points in self.locate_faces(picture)
            ]
        width, height = (max(round(side * scale), 1) for side in picture.size)
        return Prepared(faces, picture.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=1.2), scale)

    @torch.no_grad()
    def encode(self, photos: Sequence[Prepared]) -> list[Encoded]:
        crops = [face.crop for photo in photos for face in photo.faces]
        codes = iter(code for batch in self._batches(crops) for code in self._encode(batch).rows())
        fingerprint = self.decoder.reader_fingerprint()
        return [
            Encoded(
                photo,
                list(islice(codes, len(photo.faces))),
                None if photo.scene is None else self._encode([photo.scene]),
                fingerprint,
            )
            for photo in photos
        ]

    def _batches(self, crops: list[Any]) -> list[list[Any]]:
        """A CPU is fastest on one face at a time, which stays in its cache."""
        sizes = {crop.pictures.shape if isinstance(crop, Code) else crop.size for crop in crops}
        step = 1 if self.decoder.device.type == "cpu" or len(sizes) > 1 else BATCH
        return [crops[start : start + step] for start in range(0, len(crops), step)]

    def _encode(self, pictures: Sequence[Image.Image]) -> Code:
        batch = to_tensor(pictures, self.decoder.device)
        if self.encoder is None:
            return Code(batch, self.inversion((self.decoder.source or self.decoder).to(batch.device), batch), None)
        seen = as_expected(batch if self.decoder.traits.lite else resized(batch, SIZE), self.decoder)
        height, width = seen.shape[2:]
        padded = F.pad(seen, (0, -width % 32, 0, -height % 32), "replicate") if width % 32 or height % 32 else seen
        with fast_precision(batch.device):
            return Code(batch, *folded(self.encoder, compute_dtype(batch))(padded))

    @torch.no_grad()
    def render(self, photos: Sequence[Encoded], look: Look = Look()) -> list[list[Image.Image]]:  # noqa: B008
        """For each photo, a portrait of each face, or the one whole picture."""
        if look.blend_with is not None:
            look.blend_with.to(self.decoder.device)
        styles = [decoder for decoder, _ in look.shares(self.decoder)]
        fingerprints = {photo.fingerprint for photo in photos} | {x.reader_fingerprint() for x in styles}
        if len(fingerprints) > 1:
            raise ModelError(f"these styles need different encoders: {' and '.join(sorted(fingerprints))}")
        # At strength 0 a whole picture is the photo itself, and its faces need no painting.
        wanted = [photo.faces if photo.scene is None or look.strength > 0 else [] for photo in photos]
        codes = [code for faces in wanted for code in faces]
        stacked = (look.reshape(self._paint(batch, look), self.decoder) for batch in self._batches(codes))
        painted = (image for batch in stacked for image in to_pictures(batch))
        portraits = [list(islice(painted, len(faces))) for faces in wanted]
        return [
            faces if photo.scene is None else [self._compose(photo, faces, look)]
            for photo, faces in zip(photos, portraits, strict=True)
        ]

    def _paint(self, codes: Sequence[Code], look: Look, scene: bool = False) -> Tensor:
        first, columns = self.decoder, zip(*codes, strict=True)
        code = Code(*(None if x[0] is None else torch.cat(x).to(first.device) for x in columns))  # type: ignore[arg-type]
        noise = first.make_noise(look.seed, (32, 32) if code.structure is None else code.structure.shape[2:])
        layers = []
        for decoder, share in look.shares(first):
            w = look.w_scale * decoder.to_w_plus(code.z_plus, first.space)
            with fast_precision(first.device):
                layers.append(decoder(w, code.structure, space="w", noise=noise, scene=scene).clamp_(-1, 1).mul_(share))
        photos = code.pictures if first.traits.lite else resized(code.pictures, first.config.resolution)
        return look.finish(photos, sum(layers[1:], layers[0])[:, :, : photos.shape[2], : photos.shape[3]])

    def _compose(self, photo: Encoded, portraits: list[Image.Image], look: Look) -> Image.Image:
        assert photo.scene is not None and self.encoder is not None
        if look.strength == 0 and photo.photo.scene is not None:
            return photo.photo.scene.copy()
        picture = to_pictures(self._paint([photo.scene], look, scene=True))[0]
        for face, code, portrait in reversed(list(zip(photo.photo.faces, photo.faces, portraits, strict=True))):
            assert code.structure is not None
            mask = head_mask(self.encoder.parse(code.structure.float()).softmax(1)) * min(2 * look.strength, 1)
            alpha = Image.fromarray((255 * mask[0, 0]).byte().cpu().numpy())
            paste(picture, portrait, alpha, face, photo.photo.scale)
        return picture


def _crop_size(side: float) -> int:
    return min(max(32 * round(side / 32), SIZE), LARGEST_CROP)
