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

from ctlgan_hub.devices import best_device, fast_precision
from ctlgan_hub.errors import CtlganError, ModelError
from ctlgan_hub.faces.align import SIZE, Face, align, as_aligned, ffhq_transform
from ctlgan_hub.faces.paste import head_mask, paste
from ctlgan_hub.faces.read import Source, list_pictures, name_of, read_picture
from ctlgan_hub.faces.shape import reshape
from ctlgan_hub.models.decoder import Decoder
from ctlgan_hub.models.encoder import Encoder
from ctlgan_hub.pipelines.base import FacePipeline
from ctlgan_hub.pipelines.look import Look
from ctlgan_hub.styles import Style, load_style
from ctlgan_hub.tensors import to_pictures, to_tensor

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
    structure: Tensor


class Encoded(NamedTuple):
    """A photo that any style of the same encoder can render."""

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

    encoder: Encoder
    decoder: Decoder

    def __init__(self, encoder: Encoder, decoder: Decoder) -> None:
        super().__init__()
        if decoder.encoder is not encoder:
            decoder.pair_with(encoder)
        self.register_models(encoder=encoder, decoder=decoder)

    @classmethod
    def from_style(cls, style: Style, device: torch.device | str | None = None, **options: Any) -> "PortraitPipeline":
        """Open a built-in name, a saved style's folder, a Hub id (with its `revision` or `token`) or a `Decoder`."""
        decoder = load_style(style, **options)
        assert decoder.encoder is not None
        return cls(decoder.encoder, decoder).to(device or best_device())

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
    ) -> PortraitOutput:
        """Paint paths, folders or PIL images: each face on its own, or each whole picture. See `Look` for the rest."""
        look = Look(strength, shape, keep_colours, None if blend_with is None else load_style(blend_with), blend, seed)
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
        """Read a photo and cut out its faces."""
        if frame not in ("face", "photo"):
            raise CtlganError(f"frame must be 'face' or 'photo', not {frame!r}")
        picture = read_picture(photo)
        if frame == "face":
            return Prepared(self.find_faces(picture, name_of(photo), aligned))
        scale = min(LONGEST_SIDE / max(picture.size), 1.0)
        if aligned:
            faces = [as_aligned(picture, _crop_size(min(picture.size) * scale))]
        else:
            faces = [
                align(picture, points, _crop_size(math.hypot(*ffhq_transform(points, 1)[:2, 0]) * scale))
                for points in self.locate_faces(picture, name_of(photo))
            ]
        width, height = (max(round(side * scale), 1) for side in picture.size)
        return Prepared(faces, picture.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=1.2), scale)

    @torch.no_grad()
    def encode(self, photos: Sequence[Prepared]) -> list[Encoded]:
        crops = [face.crop for photo in photos for face in photo.faces]
        codes = iter(code for batch in self._batches(crops) for code in _rows(self._encode(batch)))
        return [
            Encoded(
                photo,
                list(islice(codes, len(photo.faces))),
                None if photo.scene is None else self._encode([photo.scene]),
                self.decoder.config.encoder_fingerprint,
            )
            for photo in photos
        ]

    def _batches(self, crops: list[Any]) -> list[list[Any]]:
        """A CPU is fastest on one face at a time, which stays in its cache."""
        sizes = {crop.pictures.shape if isinstance(crop, Code) else crop.size for crop in crops}
        step = 1 if self.decoder.device.type == "cpu" or len(sizes) > 1 else BATCH
        return [crops[start : start + step] for start in range(0, len(crops), step)]

    def _encode(self, pictures: Sequence[Image.Image]) -> Code:
        batch = to_tensor(pictures, self.encoder.device)
        height, width = batch.shape[2:]
        padded = F.pad(batch, (0, -width % 32, 0, -height % 32), "replicate") if width % 32 or height % 32 else batch
        with fast_precision(batch.device):
            return Code(batch, *self.encoder(padded))

    @torch.no_grad()
    def render(self, photos: Sequence[Encoded], look: Look = Look()) -> list[list[Image.Image]]:  # noqa: B008
        """For each photo, a portrait of each face, or the one whole picture."""
        styles = [decoder.to(self.decoder.device) for decoder, _ in look.shares(self.decoder)]
        fingerprints = {photo.fingerprint for photo in photos} | {x.config.encoder_fingerprint for x in styles}
        if len(fingerprints) > 1:
            raise ModelError(f"these styles need different encoders: {' and '.join(sorted(map(str, fingerprints)))}")
        codes = [code for photo in photos for code in photo.faces]
        stacked = (Code(*map(torch.cat, zip(*batch, strict=True))) for batch in self._batches(codes))
        painted = (image for code in stacked for image in to_pictures(self._reshape(self._paint(code, look), look)))
        portraits = [list(islice(painted, len(photo.faces))) for photo in photos]
        return [
            faces if photo.scene is None else [self._compose(photo, faces, look)]
            for photo, faces in zip(photos, portraits, strict=True)
        ]

    def _paint(self, code: Code, look: Look, scene: bool = False) -> Tensor:
        noise, (height, width) = self.decoder.make_noise(look.seed, code.structure.shape[2:]), code.pictures.shape[2:]
        with fast_precision(code.pictures.device):
            layers = [
                decoder(code.z_plus, code.structure, noise=noise, scene=scene).clamp_(-1, 1).mul_(share)
                for decoder, share in look.shares(self.decoder)
            ]
        return look.finish(code.pictures, sum(layers[1:], layers[0])[:, :, :height, :width])

    def _reshape(self, faces: Tensor, look: Look) -> Tensor:
        amount = look.shape * look.strength
        warps = [amount * share * x.adapter.warp for x, share in look.shares(self.decoder) if x.adapter is not None]
        return reshape(faces, sum(warps[1:], warps[0])) if any(warp.any() for warp in warps) else faces

    def _compose(self, photo: Encoded, portraits: list[Image.Image], look: Look) -> Image.Image:
        assert photo.scene is not None
        if look.strength == 0 and photo.photo.scene is not None:
            return photo.photo.scene.copy()
        picture = to_pictures(self._paint(photo.scene, look, scene=True))[0]
        for face, code, portrait in reversed(list(zip(photo.photo.faces, photo.faces, portraits, strict=True))):
            mask = head_mask(self.encoder.parse(code.structure.float()).softmax(1)) * min(2 * look.strength, 1)
            alpha = Image.fromarray((255 * mask[0, 0]).byte().cpu().numpy())
            paste(picture, portrait, alpha, face, photo.photo.scale)
        return picture


def _rows(code: Code) -> list[Code]:
    return [Code(*row) for row in zip(*(x.split(1) for x in code), strict=True)]


def _crop_size(side: float) -> int:
    return min(max(32 * round(side / 32), SIZE), LARGEST_CROP)
