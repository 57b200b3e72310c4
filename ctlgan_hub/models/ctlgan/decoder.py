"""The decoder: a StyleGAN2 generator whose 32 px features a structure code can stand in for."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import torch
import torch.nn.functional as F
from diffusers.configuration_utils import register_to_config
from PIL import Image
from torch import Tensor, nn

from ctlgan_hub.devices import compute_dtype, fast_precision
from ctlgan_hub.errors import ModelError
from ctlgan_hub.hub.cards import Card
from ctlgan_hub.models.ctlgan.adapter import Adapter
from ctlgan_hub.models.ctlgan.blocks import Block
from ctlgan_hub.models.ctlgan.canvas import Canvas, Paper
from ctlgan_hub.models.ctlgan.encoder import INPUT_SIZE, Encoder, Space
from ctlgan_hub.models.ctlgan.finish import Finish
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.examples import example_faces
from ctlgan_hub.models.filters import resized
from ctlgan_hub.models.hub import FORMAT_VERSION, HubModel
from ctlgan_hub.models.layers import Mapping, one_at_a_time
from ctlgan_hub.pictures.geometry import warped
from ctlgan_hub.pictures.tensors import contact_sheet, to_tensor

STRUCTURE_BLOCK = 3  # blocks are 4, 8, 16, 32... px
_LARGEST_ON_CARD = 512  # px

Noise = Sequence[Tensor | None]


@dataclass(frozen=True)
class Traits:
    """A base's description of itself, which holds for every style that is learned from it."""

    size: int  # the side at which it paints an aligned face
    input_size: int  # the side at which its encoder, or the search for codes without one, reads that face
    has_structure: bool  # whether a photo comes with a structure code
    faces: bool  # whether it draws aligned faces; if not, none is looked for
    lite: bool  # built as the built-in base is: it reads and paints any multiple of 32 px, and parses what it reads

    @property
    def paints_scenes(self) -> bool:
        """Whether it paints a whole photo, and not only square crops."""
        return self.lite and self.faces


def holds_base(folder: Path) -> bool:
    """Whether a folder has a decoder/ in place of a model of its own."""
    return (folder / "decoder").is_dir() and not (folder / Decoder.config_name).exists()


@lru_cache(maxsize=4)
@torch.inference_mode(False)
def _noise(seed: int, grid: tuple[int, ...], layers: int, device: torch.device) -> tuple[Tensor, ...]:
    generator, maps = torch.Generator().manual_seed(seed), []
    for index in ((layer + 1) // 2 for layer in range(layers)):
        shape = [side << index >> STRUCTURE_BLOCK for side in grid] if index >= STRUCTURE_BLOCK else [4 << index] * 2
        maps.append(torch.randn(1, 1, *shape, generator=generator).to(device))
    return tuple(maps)


class Decoder(HubModel):
    """StyleGAN2, from z, z+ or w+ and an optional structure code to pictures in [-1, 1].

    Args:
        resolution: Side of a sampled picture, a power of two from 32 up.
        widths: Channels at 4, 8, ... `resolution` px.
        latent_size: Length of z and w.
        mapping_depth: Layers of the mapping network.
        mapping_rate: Their learning-rate multiplier.
        first_rgb: The lowest resolution that adds to the picture. At 32, the structure code says everything
            that the layers under it would, and they are skipped.
        adapter_width: Width of the `Adapter` that a style adds at 32 px; 0 in a base.
        finish_width: Width of a style's `Finish` and `Canvas`, or 0 for neither. With them it has one w for everyone.
        finish_scale: 2 or 4: the most that the finish has learned to enlarge. At 1, `Paper` stands in for both.
        uses_structure: If not, it paints from z+ alone, as in the paper, even if its encoder gives a structure code.
        encoder_fingerprint: The encoder whose codes this decoder was trained on.
        source_fingerprint: In a style of a base that has no encoder, that base's decoder, through which the codes
            of a photo are optimised.
        shared_noise: One noise strength a layer, as in StyleGAN2, in place of one a channel.
        faces: Whether it draws aligned faces. If not, no face is looked for in photos or exemplars.

    Example:
        >>> decoder = Decoder()
        >>> decoder(torch.randn(2, 256)).shape
        torch.Size([2, 3, 256, 256])
        >>> decoder(torch.randn(1, 14, 256), torch.randn(1, 128, 48, 64)).shape
        torch.Size([1, 3, 384, 512])
    """

    card = Card(
        "Paints a photo in one style.",
        usage="from ctlgan_hub import PortraitPipeline\n\n"
        'pipe = PortraitPipeline.from_style({source})\npipe("me.jpg").images[0].show()',
    )

    @register_to_config
    def __init__(
        self,
        resolution: int = 256,
        widths: Sequence[int] = (192, 192, 256, 128, 96, 64, 32),
        latent_size: int = 256,
        mapping_depth: int = 4,
        mapping_rate: float = 0.1,
        first_rgb: int = 32,
        adapter_width: int = 0,
        encoder_fingerprint: str | None = None,
        source_fingerprint: str | None = None,
        shared_noise: bool = False,
        faces: bool = True,
        finish_width: int = 0,
        finish_scale: int = 4,
        uses_structure: bool = True,
        format_version: int = FORMAT_VERSION,
    ) -> None:
        super().__init__()
        if resolution != 2 << len(widths):
            raise ModelError(f"{len(widths)} widths make a {2 << len(widths)} px decoder, not {resolution} px")
        if resolution < 32:
            raise ModelError(f"a decoder draws at least 32 px, not {resolution} px")
        self.latent_count = 2 * len(widths)
        self.coarse_rgb = first_rgb < 32
        self.mapping = Mapping(latent_size, mapping_depth, mapping_rate)
        self.constant = nn.Parameter(torch.randn(1, widths[0], 4, 4))
        self.blocks: Sequence[Block] = nn.ModuleList(  # type: ignore[assignment]
            Block(widths[i - 1] if i else None, width, latent_size, 4 << i >= first_rgb, shared_noise)
            for i, width in enumerate(widths)
        )
        self.adapter = Adapter(widths[STRUCTURE_BLOCK], adapter_width, latent_size) if adapter_width else None
        if finish_width and not (adapter_width and finish_scale in (1, 2, 4)):
            raise ModelError("a finish needs an adapter, and a scale of 1, 2 or 4")
        self.canvas: Canvas | Paper | None = None
        self.finish: Finish | None = None
        if finish_width and finish_scale == 1:
            self.canvas = Paper(widths[STRUCTURE_BLOCK])
        elif finish_width:
            self.canvas, self.finish = Canvas(widths[STRUCTURE_BLOCK], finish_width), Finish(widths[-1], finish_width)

    @property
    def encoder(self) -> Encoder | None:
        return self.partners.get("encoder")

    @property
    def source(self) -> "Decoder | None":
        """In a style of a base that has no encoder, that base's decoder."""
        return self.partners.get("source")

    def pair_with(self, reader: "Encoder | Decoder") -> None:
        """Make this a self-contained style: `reader` becomes its one partner, which is saved and opened with it.

        It is what turns a photo into codes: an encoder or, for a base that has none, that base's decoder.
        """
        is_encoder = isinstance(reader, Encoder)
        name, theirs = "encoder" if is_encoder else "source", reader.fingerprint()
        ours = self.config.encoder_fingerprint or (None if is_encoder else self.config.source_fingerprint)
        if ours not in (None, theirs):
            trained = "encoder" if self.config.encoder_fingerprint else "source"
            raise ModelError(f"the decoder was trained with {trained} {ours}, and cannot be used with {name} {theirs}")
        count = reader.config.latent_count if is_encoder else reader.latent_count
        if (count, reader.config.latent_size) != (self.latent_count, self.config.latent_size):
            raise ModelError(
                f"the decoder takes {self.latent_count} x {self.config.latent_size} codes, and does not fit its "
                f"{name}, which gives {count} x {reader.config.latent_size}"
            )
        self.register_to_config(
            **{"encoder_fingerprint": None, "source_fingerprint": None, f"{name}_fingerprint": theirs}
        )
        self.partners = {name: reader.alone() if isinstance(reader, Decoder) else reader}

    def alone(self) -> "Decoder":
        """The same weights, without the encoder or the source."""
        decoder = copy.copy(self)
        decoder.partners = {}
        return decoder

    def reader_fingerprint(self) -> str:
        """Decoders that share it can render the same codes."""
        reader = self.config.encoder_fingerprint or self.config.source_fingerprint or self.fingerprint()
        unused = self.encoder is not None and self.encoder.has_structure and not self.config.uses_structure
        return f"{reader}, through z+ alone" if unused else reader

    @property
    def reader(self) -> "Encoder | Decoder":
        """What turns a photo into codes for this decoder, and for the styles that are learned from it."""
        return self.encoder or self.source or self

    @property
    def space(self) -> Space:
        """Where the codes of a photo lie."""
        return "z" if self.encoder is None else self.encoder.config.space

    @property
    def traits(self) -> Traits:
        """What this decoder and its encoder can do together."""
        encoder, size = self.encoder, self.config.resolution
        has_structure = encoder is not None and encoder.has_structure and self.config.uses_structure
        lite_encoder = encoder is not None and encoder.config.architecture == "lite"
        return Traits(
            size=size,
            input_size=INPUT_SIZE,
            has_structure=has_structure,
            faces=self.config.faces,
            lite=lite_encoder and has_structure and not self.coarse_rgb and size == INPUT_SIZE,
        )

    @classmethod
    def _load(cls, folder: Path) -> "Decoder":
        """From a style's folder, or a base's."""
        in_base = holds_base(folder)
        decoder = super()._load(folder / "decoder" if in_base else folder)
        if (in_base or decoder.config.encoder_fingerprint) and (folder / "encoder").is_dir():
            decoder.pair_with(Encoder._load(folder / "encoder"))
        elif decoder.config.source_fingerprint:
            decoder.pair_with(super()._load(folder / ("decoder/source" if in_base else "source")))
        return decoder

    @torch.no_grad()
    def card_picture(self) -> Image.Image | None:
        """The example faces beside their portraits or, if it cannot paint those, four samples."""
        traits = self.traits
        if self.encoder is not None and traits.faces:
            faces = to_tensor(example_faces(traits.input_size), self.device)
            codes = copy.deepcopy(self.encoder).to(self.device).eval()(faces)  # it may be shared, or in training
            painted = self._reshaped(self(*codes, space=self.space, noise=self.make_noise(0)).clamp(-1, 1))
            cells = [x for pair in zip(faces.split(1), painted.split(1), strict=True) for x in pair]
        elif self.encoder is not None or not self.config.encoder_fingerprint:
            cells = list(self.sample(range(4)))
        else:
            return None
        return contact_sheet([torch.cat([resized(x, min(traits.size, _LARGEST_ON_CARD)) for x in cells])])

    @torch.no_grad()
    def sample(self, seeds: Iterable[int], truncation: float = 0.7) -> Iterator[Tensor]:
        """A batch of one picture for each seed. `truncation` runs from 0, the average picture, to 1."""
        mean = self.typical_latents()[1].mean(0)
        for seed in seeds:
            # The noise maps take the seed itself, and must not repeat z.
            z = torch.randn(1, self.config.latent_size, generator=torch.Generator().manual_seed(seed ^ 2**31))
            w = mean.lerp(self.to_w_plus(z.to(self.device)), truncation)
            with fast_precision(self.device):
                picture = self(w, space="w", noise=self.make_noise(seed))
            yield self._reshaped(picture)

    def _reshaped(self, faces: Tensor) -> Tensor:
        """With the style's face shape."""
        return warped(faces, self.adapter.warp) if self.adapter is not None and self.adapter.warp.any() else faces

    def forward(
        self,
        latents: Tensor,
        structure: Tensor | None = None,
        *,
        space: Space = "z",
        noise: Noise | None = None,
        scene: bool = False,
        places: Tensor | None = None,
    ) -> Tensor:
        """Render `latents`, of shape [batch, size] or [batch, layers, size].

        `noise` holds one map for each convolution, as `make_noise` gives; without it, fresh noise is drawn. `scene`
        tells a style that the code is of a whole picture, whose background it should paint and not clear.
        `places` is for a portrait that is not aligned: see `Adapter`.
        """
        w = self.to_w_plus(latents, space)
        structure = structure if self.config.uses_structure else None
        own, picture = self.coarse(w, noise) if structure is None or self.coarse_rgb else (None, None)
        features = own if structure is None else structure
        assert features is not None
        if self.canvas is not None:
            background = torch.zeros_like(features[:, :1])
            if self.encoder is not None and self.config.faces and not scene:
                background = self.encoder.to(self.device).parse(features).softmax(1)[:, [Region.BACKGROUND]]
            return self.underpaint(features, background, noise)[0]
        if not one_at_a_time(w, self.config.widths[-1] * self.config.resolution**2):
            return self.fine(features, w, noise, picture, scene, keep_last=False, places=places)[0]
        pictures = []
        for row in (slice(i, i + 1) for i in range(len(w))):
            under, *maps = (x if x is None or len(x) == 1 else x[row] for x in (picture, *(noise or ())))
            pictures.append(self.fine(features[row], w[row], maps, under, scene, keep_last=False, places=places)[0])
        return torch.cat(pictures)

    def underpaint(
        self, structure: Tensor, background: Tensor, noise: Noise | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        """In a style with a canvas: the picture, and the features at each resolution. A finish reads the last.

        `background` is a mask of where the canvas shows, at a multiple of the code's size.
        """
        assert self.canvas is not None and self.adapter is not None
        w = self.adapter.scene_latent.expand(1, self.latent_count, -1)
        # The layers mark the edge of what they paint, so they paint a cell more on every side.
        cells, code = structure.shape[2], self.canvas(structure, background, noise[0] if noise else None)
        maps = [x if x is None else F.pad(x, [x.shape[2] // cells] * 4) for x in noise or ()]
        picture, features = self.fine(F.pad(code, [1] * 4, "replicate"), w, maps, scene=True)
        rims = [x.shape[2] // (cells + 2) for x in (picture, *features)]
        picture, *features = (x[:, :, n:-n, n:-n] for x, n in zip((picture, *features), rims, strict=True))
        return picture, features

    def to_w_plus(self, latents: Tensor, space: Space = "z") -> Tensor:
        """One w for each layer, [batch, layers, size]."""
        latents = latents.to(self.constant.dtype)
        with torch.autocast(latents.device.type, enabled=False):
            w = self.mapping(latents) if space == "z" else latents
        return w[:, None].expand(-1, self.latent_count, -1) if w.ndim == 2 else w

    @torch.no_grad()
    def typical_latents(self) -> tuple[Tensor, Tensor]:
        """Always the same 2,048 z, and the w of each."""
        z = torch.randn(2048, self.config.latent_size, generator=torch.Generator().manual_seed(0)).to(self.device)
        return z, self.to_w_plus(z)[:, 0]

    def coarse(
        self, w: Tensor, noise: Noise | None = None, features: list[Tensor] | None = None
    ) -> tuple[Tensor, Tensor | None]:
        """The 4 to 32 px layers: the decoder's own structure code, and the picture under 32 px if it draws one.

        The features under 32 px are appended to `features`.
        """
        x = self.constant.to(compute_dtype(w)).expand(len(w), -1, -1, -1)
        x, picture = x.contiguous(memory_format=torch.channels_last), None
        with torch.autocast(w.device.type, enabled=False):
            for index in range(STRUCTURE_BLOCK):
                block, latents, maps = self._inputs(index, w, noise)
                x, picture = block.emit(block.convolve(x, latents, maps), latents, picture)
                if features is not None:
                    features.append(x)
            block, latents, maps = self._inputs(STRUCTURE_BLOCK, w, noise)
            return block.convolve(x, latents, maps), picture

    def fine(
        self,
        structure: Tensor,
        w: Tensor,
        noise: Noise | None = None,
        picture: Tensor | None = None,
        scene: bool = False,
        keep_last: bool = True,
        places: Tensor | None = None,
    ) -> tuple[Tensor, list[Tensor]]:
        """The layers from 32 px up: the picture, and the features at each resolution, the last only if `keep_last`."""
        x = structure.to(compute_dtype(w), copy=True, memory_format=torch.channels_last)
        with torch.autocast(w.device.type, enabled=False):
            if self.adapter is not None:
                x, w = self.adapter(x, w, noise[2 * STRUCTURE_BLOCK] if noise else None, scene, places)
            block, latents, _ = self._inputs(STRUCTURE_BLOCK, w, noise)
            x, picture = block.emit(x, latents, picture)
            features = [x]
            for index in range(STRUCTURE_BLOCK + 1, len(self.blocks)):
                block, latents, maps = self._inputs(index, w, noise)
                x, picture = block(features[-1], latents, maps, picture, keep_last or index < len(self.blocks) - 1)
                features += [] if x is None else [x]
        assert picture is not None
        return picture, features

    def _inputs(self, index: int, w: Tensor, noise: Noise | None) -> tuple[Block, list[Tensor], Noise]:
        """A block, the w of its three layers and the noise of its two convolutions. The first has no `up`."""
        layers = range(2 * index - 1, 2 * index + 2)
        return self.blocks[index], [w[:, i] for i in layers], [noise[i] if noise else None for i in layers[:2]]

    def make_noise(self, seed: int, grid: Sequence[int] = (32, 32)) -> list[Tensor]:
        """Noise maps for a structure code of `grid` cells; a seed gives the same maps on every device."""
        return list(_noise(seed, tuple(grid), self.latent_count - 1, self.device))

    def styles(self, w: Tensor, first_block: int = 0) -> list[Tensor]:
        """What each convolution from a block up is modulated by: the paper's "AdaIN inputs"."""
        blocks = list(enumerate(self.blocks))[first_block:]
        return [
            layer.affine(w[:, 2 * index + offset])
            for index, block in blocks
            for offset, layer in ((-1, block.up), (0, block.conv))
            if layer is not None
        ]

    def coarse_parameters(self) -> list[nn.Parameter]:
        """What makes the decoder's own structure code, apart from the mapping network."""
        fine = set(self.fine_parameters())
        return [self.constant, *(p for block in self.blocks for p in block.parameters() if p not in fine)]

    def fine_parameters(self) -> list[nn.Parameter]:
        """What turns a structure code into a picture."""
        modules = [
            self.canvas,
            self.adapter,
            self.blocks[STRUCTURE_BLOCK].rgb,
            *self.blocks[STRUCTURE_BLOCK + 1 :],
            self.finish,
        ]
        return [p for module in modules if module is not None for p in module.parameters()]
