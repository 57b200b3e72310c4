"""What the pipelines share: finding faces, choosing a device, and being saved under public names."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, get_args, get_type_hints

import numpy as np
from diffusers.pipelines.pipeline_utils import DiffusionPipeline

from ctlgan_hub.devices import best_device
from ctlgan_hub.errors import NoFaceError
from ctlgan_hub.faces.align import SIZE, Face, align, as_aligned
from ctlgan_hub.faces.detect import find_landmarks
from ctlgan_hub.hub.pull import opened
from ctlgan_hub.hub.shareable import Shareable
from ctlgan_hub.models.hub import HubModel
from ctlgan_hub.pictures.read import Photo


class FacePipeline(Shareable, DiffusionPipeline):  # type: ignore[misc]
    def register_models(self, **models: HubModel | None) -> None:
        """Register components under the package's own names, which stay valid if their modules move."""
        self.register_modules(**models)
        public = {name: ("ctlgan_hub", type(model).__name__) for name, model in models.items() if model is not None}
        self.register_to_config(**public)

    @classmethod
    def from_pretrained(  # type: ignore[override]
        cls, pretrained_model_name_or_path: str | os.PathLike[str], **options: Any
    ) -> Self:
        """Open what `save_pretrained` wrote or `push_to_hub` pushed, on the best device."""
        # The classes come from the constructor, so a repo's model_index.json never decides what is imported.
        kinds = {name: kind for name, kind in get_type_hints(cls.__init__).items() if name != "return"}
        with opened(pretrained_model_name_or_path, cls.__name__, **options) as folder:
            absent = dict.fromkeys(name for name in cls._optional_components if not (folder / name).is_dir())
            present = {name: (*get_args(kind), kind)[0] for name, kind in kinds.items() if name not in absent}
            places = {name: folder / name if (folder / name).is_dir() else folder for name in present}  # as in a style
            models = {name: kind._load(places[name]) for name, kind in present.items()}
        return cls(**models, **absent).to(best_device())

    @property
    def facts(self) -> Mapping[str, Any]:
        """Those of the last component, which paints."""
        return [*self.components.values()][-1].facts

    def write(self, folder: Path, half: bool) -> None:
        for name, model in self.components.items():
            if model is not None:
                model.save_pretrained(folder / name, half=half)
        shutil.rmtree(folder / "decoder/encoder", ignore_errors=True)  # it is a component of its own

    def write_overview(self, folder: Path) -> None:
        self.save_config(folder)

    @staticmethod
    def locate_faces(photo: Photo) -> list[np.ndarray]:
        """The landmarks of every face, largest first; at least one."""
        if faces := find_landmarks(photo):
            return faces
        raise NoFaceError(f"found no face in {photo.name}; if it is already a face crop, pass --aligned (aligned=True)")

    @classmethod
    def find_faces(cls, photo: Photo, aligned: bool, size: int = SIZE) -> list[Face]:
        """Every face, largest first. An `aligned` photo is its own face."""
        if aligned:
            return [as_aligned(photo, size)]
        return [align(photo, points, size) for points in cls.locate_faces(photo)]
