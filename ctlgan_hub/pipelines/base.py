"""What the pipelines share: going through photos, choosing a device, and being saved under public names."""

import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self, get_args, get_type_hints

from diffusers.pipelines.pipeline_utils import DiffusionPipeline

from ctlgan_hub.devices import best_device
from ctlgan_hub.errors import PictureError
from ctlgan_hub.hub.pull import opened
from ctlgan_hub.hub.shareable import Shareable
from ctlgan_hub.models.hub import HubModel
from ctlgan_hub.pictures.read import Source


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


def each_photo[Result](
    photos: Iterable[Source], work: Callable[[Source], Iterable[Result]], skip_bad: bool
) -> tuple[list[Result], list[int], dict[int, str]]:
    """Every result, the position of the photo that each came from, and the fault of each photo that was skipped."""
    results, sources, skipped = [], [], {}
    for position, photo in enumerate(photos):
        try:
            own = list(work(photo))
        except PictureError as error:
            if not skip_bad:
                raise
            skipped[position] = str(error)
        else:
            results += own
            sources += [position] * len(own)
    return results, sources, skipped
