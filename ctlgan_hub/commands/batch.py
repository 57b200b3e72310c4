"""Running a command over many photos, and carrying on past a bad one."""

import argparse
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ctlgan_hub.commands import device, outputs
from ctlgan_hub.errors import CtlganError, PictureError

if TYPE_CHECKING:
    from PIL import Image

    from ctlgan_hub.faces.sitters import FoundFace
    from ctlgan_hub.pictures.read import Source

Results = Mapping[int, "Image.Image | str"]  # a photo's pictures or SVGs, by face number; a whole picture is number 1


def by_face(faces: Sequence["FoundFace | None"], results: Sequence["Image.Image | str"]) -> Results:
    return {face.number if face else 1: result for face, result in zip(faces, results, strict=True)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", nargs="+", metavar="PHOTO_OR_FOLDER")
    outputs.add_arguments(parser)
    parser.add_argument("--aligned", action="store_true", help="the photos are aligned faces: skip detection")
    device.add_argument(parser)


class Job:
    """Made before the models load, so that a job with nothing to do ends at once."""

    def __init__(
        self, flags: argparse.Namespace, others: Sequence[object] = (), suffix: str = ".png", every_face: bool = True
    ) -> None:
        """
        Args:
            flags: Those of `add_arguments`.
            others: Further arguments, such as a reference drawing. Those that are files are never overwritten.
            suffix: `.svg` if the results will be SVGs.
            every_face: Whether a photo's results will be all that it should have, so that its other earlier ones go.
        """
        self.output = outputs.Output(flags.output, flags.overwrite, suffix)
        self.every_face, self.failures = every_face, 0
        photos = self._list(flags.photos)
        self.output.protect([*photos, *(Path(x) for x in others if isinstance(x, str))])
        self.queue: dict[str, Source] = dict(zip(outputs.output_stems(photos), photos, strict=True))
        if every_face or self.output.file:
            self._drop_blocked()
        self._read_first()

    def _list(self, sources: Sequence[str]) -> list[Path]:
        from ctlgan_hub.pictures.read import list_pictures

        photos = list(dict.fromkeys(Path(str(photo)) for photo in list_pictures(sources)))
        if not any(photo.exists() for photo in photos):
            raise PictureError(f"{photos[0]} does not exist")
        if self.output.file is None or len(photos) > 1:
            photos = [photo for photo in photos if not self.output.holds_result(photo)]
        if not photos:
            raise CtlganError(f"these are all earlier results in {self.output.folder}: choose another -o to use them")
        if self.output.file and len(photos) > 1:
            raise CtlganError(f"-o {self.output.file} is one file, and there are {len(photos)} photos: name a folder")
        return photos

    def _drop_blocked(self) -> None:
        """Drop the photos whose first result could not be written."""
        for stem in list(self.queue):
            if not self._may_write(self.output.paths(stem)[1]):
                del self.queue[stem]

    def _read_first(self) -> None:
        """Drop the photos before the first readable one, and keep its pixels so that it is decoded only once."""
        from ctlgan_hub.pictures.read import open_photo

        for stem, photo in list(self.queue.items()):
            try:
                self.queue[stem] = open_photo(photo)
            except PictureError as error:
                self._fail(error)
                del self.queue[stem]
            else:
                return
        sys.exit(1)

    def run(self, work: Callable[["Source"], Results]) -> None:
        """Write the results of each photo in turn."""
        from tqdm.auto import tqdm

        for stem, photo in tqdm(self.queue.items(), unit="photo", disable=len(self.queue) == 1 or None):
            try:
                results = work(photo)
            except PictureError as error:
                self._fail(error)
            else:
                self._write(stem, results)
        if self.failures:
            sys.exit(1)

    def _write(self, stem: str, results: Results) -> None:
        from tqdm.auto import tqdm

        files = self.output.paths(stem, results)
        for number, file in files.items():
            if self._may_write(file):
                self.output.write(results[number], file)
                tqdm.write(str(file))
        if self.every_face:
            self.output.remove_stale(stem, files.values())

    def _may_write(self, file: Path) -> bool:
        try:
            self.output.check(file)
        except CtlganError as error:
            self._fail(error)
            return False
        return True

    def _fail(self, error: CtlganError) -> None:
        from tqdm.auto import tqdm

        tqdm.write(f"error: {error}", file=sys.stderr)
        self.failures += 1
