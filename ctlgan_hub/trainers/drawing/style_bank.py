"""Phase 1 of APDrawing: a style extractor learned by contrast, and a bank of K-means centres (section 3.2)."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps
from sklearn.cluster import KMeans
from torch import Tensor

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.faces.align import resample, similarity
from ctlgan_hub.faces.paper import prepare_drawing
from ctlgan_hub.losses.drawing import contrastive_loss
from ctlgan_hub.models.drawing.style_bank import StyleBank
from ctlgan_hub.models.features.weights import read_weights
from ctlgan_hub.pictures.plots import tsne_plot
from ctlgan_hub.pictures.read import read_picture
from ctlgan_hub.pictures.tensors import contact_sheet, to_tensor
from ctlgan_hub.pretrained import VGG16
from ctlgan_hub.trainers.drawing.data import HELD, Drawings, DrawingSetSettings
from ctlgan_hub.trainers.harness import Progress, Run, Trainer
from ctlgan_hub.trainers.settings import setting


@dataclass(frozen=True)
class StyleBankSettings(DrawingSetSettings):
    backbone: str = setting("vgg16", "vgg16 or vgg19")
    vgg: str = setting(VGG16, "the backbone's ImageNet weights: a Hub id or a safetensors file")
    depth: int = setting(5, "convolutions of the backbone that are kept")
    feature_size: int = setting(12, "train a projection of this length on a frozen backbone (0: train the backbone)")
    bank_size: int = setting(10, "K-means centres")
    temperature: float = setting(0.3, "of the contrastive loss")
    learning_rate: float = setting(1e-3, "Adam's rate; it falls tenfold after a third and after five sixths of the run")


PRESETS = {
    "lite": StyleBankSettings(steps=1500, batch=48),
    "paper": StyleBankSettings(
        steps=1200,  # 30 epochs of 641 drawings
        batch=16,
        resolution=512,
        backbone="vgg19",
        vgg="timm/vgg19.tv_in1k",
        depth=13,
        feature_size=0,
    ),
}

_CROP = 0.625  # of the frame's side


def distort(drawing: Image.Image, rng: np.random.Generator) -> Image.Image:
    """The paper's augmentations: a crop, resized, turned and flipped. Resizing may lose detail, as a poor scan does."""
    side = round(drawing.width * _CROP)
    centre = drawing.width * (0.5 + 0.5j + complex(*rng.uniform(-0.14, 0.14, 2)))
    half = side / 2 * np.exp(rng.uniform(-0.15, 0.2) + 1j * rng.uniform(-0.3, 0.3))
    crop, valid = resample(drawing, similarity(centre, half, side), (side, side))
    crop = Image.composite(crop, Image.new("RGB", crop.size, "white"), valid)
    if rng.random() < 0.5:
        crop = ImageOps.scale(crop, rng.uniform(0.5, 1)).resize(crop.size)
    return ImageOps.mirror(crop) if rng.random() < 0.5 else crop


class StyleBankTrainer(Trainer):
    """Four views of a drawing are positives: as it came, aligned, and a distortion of each.

    A frozen backbone sees one fixed set of views of each drawing, so that most steps run only the projection.
    """

    def __init__(self, run: Run, settings: StyleBankSettings) -> None:
        super().__init__()
        self.run, self.settings = run, settings
        self.bank = StyleBank(
            settings.backbone, settings.depth, settings.feature_size, settings.bank_size, settings.resolution
        ).to(run.device)
        weights = read_weights(settings.vgg, "features.")
        try:
            self.bank.layers.load_state_dict({name: weights[name] for name in self.bank.layers.state_dict()})
        except (KeyError, RuntimeError) as error:
            raise CtlganError(f"--vgg {settings.vgg} does not hold the weights of {settings.backbone}") from error
        self.drawings = Drawings(settings)
        count = len(self.drawings.files)
        if not settings.bank_size:
            raise CtlganError("--bank-size must be at least 1")
        if count < max(settings.bank_size, 2):
            raise CtlganError(f"--bank-size {settings.bank_size} needs as many drawings, and {count} were given")
        if settings.batch < 2:
            raise CtlganError("--batch must be at least 2: a drawing's negatives are the others in its batch")
        self.bank.layers.requires_grad_(not settings.feature_size)
        self.fixed_views = lru_cache(HELD)(lambda row: self._views([row], np.random.default_rng([settings.seed, row])))

    def _views(self, rows: list[int], rng: np.random.Generator) -> Tensor:
        """Statistics of the four views, the aligned one first: [drawings, 4, size]."""
        aligned = [self.drawings.picture(row) for row in rows]
        whole = [
            prepare_drawing(read_picture(self.drawings.files[row]), True, self.settings.resolution) for row in rows
        ]
        views = [aligned, whole, *([distort(x, rng) for x in pictures] for pictures in (aligned, whole))]
        with self.run.autocast():
            return torch.stack([self.bank.statistics(to_tensor(view, self.run.device)) for view in views], 1)

    def groups(self) -> list[dict[str, Any]]:
        return [{"params": [p for p in self.bank.parameters() if p.requires_grad], "lr": self.settings.learning_rate}]

    def learning_rate(self, progress: Progress) -> float:
        return 0.1 ** ((progress.done > 1 / 3) + (progress.done > 5 / 6))

    def losses(self, progress: Progress) -> dict[str, Tensor]:
        self.bank.train()
        rows = self.drawings.chances.multinomial(min(self.settings.batch, len(self.drawings.files)))
        if self.settings.feature_size:
            views = torch.cat([self.fixed_views(row) for row in rows.tolist()])
        else:
            views = self._views(rows.tolist(), np.random.default_rng(torch.initial_seed()))
        owners = rows.repeat_interleave(views.shape[1]).to(views.device)
        features = self.bank.project(views.flatten(0, 1))
        return {"contrast": contrastive_loss(features, owners, self.settings.temperature)}

    @torch.no_grad()
    def _feature(self, row: int) -> Tensor:
        if self.settings.feature_size:
            return self.bank.project(self.fixed_views(row)[:, 0])
        return self.bank.features(to_tensor([self.drawings.picture(row)], self.run.device))

    def results(self) -> list[StyleBank]:
        return [self.bank]

    def export(self, folder: Path) -> None:
        self.bank.eval()
        rows = self.drawings.surveyed
        features = torch.cat([self._feature(row) for row in rows])
        points = features.cpu().numpy()
        clusters = KMeans(self.settings.bank_size, n_init=10, random_state=self.settings.seed)
        clusters.fit(points, sample_weight=self.drawings.chances[rows].numpy())
        self.bank.centres.copy_(torch.from_numpy(clusters.cluster_centers_))
        self.bank.save_pretrained(folder)
        self.nearest = torch.tensor(rows)[self.bank.code(features).topk(min(4, len(rows)), 0).indices.cpu()].tolist()
        (folder / "centres").mkdir()
        for entry, row in enumerate(self.nearest[0]):
            self.drawings.picture(row).save(folder / "centres" / f"{entry}.png")
        tsne_plot(points, [f"centre {label}" for label in clusters.labels_], self.settings.seed).savefig(
            folder / "tsne.png", dpi=120
        )

    def preview(self) -> Image.Image:
        """A column for each centre of the exported bank, with its nearest drawings."""
        return contact_sheet([to_tensor([self.drawings.picture(row) for row in rows]) for rows in self.nearest])
