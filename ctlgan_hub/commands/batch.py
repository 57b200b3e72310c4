"""Running a command over many photos: naming the outputs, and carrying on past a bad file."""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ctlgan_hub.errors import PictureError
from ctlgan_hub.files import check_output_folder, staged_file

if TYPE_CHECKING:
    from PIL import Image

    from ctlgan_hub.pictures.read import Source

BATCH = 8

Prepared = TypeVar("Prepared")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", nargs="+", metavar="PHOTO_OR_FOLDER")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT_FOLDER")
    parser.add_argument("--aligned", action="store_true", help="the photos are aligned faces: skip detection")


def output_stems(photos: Sequence[Path]) -> list[str]:
    """A different name for each photo: its stem, else its whole name, else that and a number.

    Names are compared without case, and no name is one that another photo's further faces would get.
    """

    def key(name: str) -> str:
        return re.sub(r"(\.face\d+)+$", "", name.casefold())

    counts = Counter(key(photo.stem) for photo in photos)
    stems, taken = [], {name for name, count in counts.items() if count == 1}
    for photo in photos:
        stem, number = photo.stem, 1
        if counts[key(stem)] > 1:
            stem = photo.name
            while key(stem) in taken:
                number += 1
                stem = f"{photo.name}.{number}"
            taken.add(key(stem))
        stems.append(stem)
    return stems


class Job:
    """Made before the models load, so that a job with no readable photo ends at once."""

    def __init__(self, sources: Sequence[str], folder: Path, others: Sequence[object] = ()) -> None:
        """`others` are further arguments, such as a reference drawing; those that are files are never overwritten."""
        from ctlgan_hub.pictures.read import list_pictures

        photos = list(dict.fromkeys(Path(str(photo)) for photo in list_pictures(sources)))
        self.folder, self.failures = folder, 0
        self.inputs = {_identity(photo) for photo in photos if photo.exists()}
        if not self.inputs:
            raise PictureError(f"{photos[0]} does not exist")
        self.inputs |= {_identity(Path(x)) for x in others if isinstance(x, str) and Path(x).is_file()}
        check_output_folder(folder)
        self.queue: dict[str, Source] = dict(zip(output_stems(photos), photos, strict=True))
        self._read_first()

    def _read_first(self) -> None:
        """Drop the photos before the first readable one, and keep its pixels so that it is decoded only once."""
        from ctlgan_hub.pictures.read import open_photo

        for stem, photo in list(self.queue.items()):
            try:
                self.queue[stem] = open_photo(photo)
            except PictureError as error:
                self._fail(str(error))
                del self.queue[stem]
            else:
                return
        sys.exit(1)

    def run(
        self,
        prepare: Callable[["Source"], Prepared],
        render: Callable[[list[Prepared]], Sequence[Sequence["Image.Image | str"]]],
    ) -> None:
        """`render` gives each prepared photo's results: pictures are saved as PNG, and text as SVG."""
        from tqdm.auto import tqdm

        named = list(self.queue.items())
        with tqdm(total=len(named), unit="photo", disable=len(named) == 1 or None) as bar:
            for start in range(0, len(named), BATCH):
                ready = {}
                for stem, photo in named[start : start + BATCH]:
                    try:
                        ready[stem] = prepare(photo)
                    except PictureError as error:
                        self._fail(str(error))
                for stem, results in zip(ready, render(list(ready.values())) if ready else (), strict=True):
                    for number, result in enumerate(results, 1):
                        self._write(result, stem if number == 1 else f"{stem}.face{number}")
                bar.update(len(named[start : start + BATCH]))
        if self.failures:
            sys.exit(1)

    def _write(self, result: "Image.Image | str", stem: str) -> None:
        from tqdm.auto import tqdm

        path = self.folder / f"{stem}.{'svg' if isinstance(result, str) else 'png'}"
        if path.exists() and _identity(path) in self.inputs:
            self._fail(f"{path} is one of the inputs, so it is not overwritten: choose another -o")
            return
        with staged_file(path) as scratch:
            if isinstance(result, str):
                scratch.write_text(result, encoding="utf-8")
            else:
                result.save(scratch, compress_level=1)
        tqdm.write(str(path))

    def _fail(self, message: str) -> None:
        from tqdm.auto import tqdm

        tqdm.write(f"error: {message}", file=sys.stderr)
        self.failures += 1


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
