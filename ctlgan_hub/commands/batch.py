"""Running a command over many photos, and carrying on past a bad one."""

import argparse
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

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
        self,
        flags: argparse.Namespace,
        others: Sequence[object] = (),
        suffix: str = ".png",
        every_face: bool = True,
        takes_clips: bool = False,
    ) -> None:
        """
        Args:
            flags: Those of `add_arguments`.
            others: Further arguments, such as a reference drawing. Those that are files are never overwritten.
            suffix: `.svg` if the results will be SVGs.
            every_face: Whether a photo's results will be all that it should have, so that its other earlier ones go.
            takes_clips: Whether a clip that is named among the photos is taken as one. A folder's never are.
        """
        self.clips = _named_clips(flags) if takes_clips else set()
        only_clips = self.clips == {*map(Path, flags.photos)}
        self.output = outputs.Output(flags.output, flags.overwrite, ".mp4" if only_clips else suffix)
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
        for stem, photo in list(self.queue.items()):
            if not self._may_write(self._first_file(stem, photo)):
                del self.queue[stem]

    def _first_file(self, stem: str, photo: "Source") -> Path:
        file = self.output.paths(stem)[1]
        return file.with_suffix(".mp4") if photo in self.clips and not self.output.file else file

    def _read_first(self) -> None:
        """Drop the photos before the first readable one, and keep its pixels so that it is decoded only once."""
        from ctlgan_hub.pictures.read import open_photo

        for stem, photo in list(self.queue.items()):
            try:
                self.queue[stem] = _checked_clip(photo) if photo in self.clips else open_photo(photo)
            except PictureError as error:
                self._fail(error)
                del self.queue[stem]
            else:
                return
        sys.exit(1)

    def run(self, work: Callable[["Source"], Results], film: Callable[[Any, Path], object] | None = None) -> None:
        """Write the results of each photo in turn. `film` takes a clip and the file that it is to write."""
        from tqdm.auto import tqdm

        for stem, photo in tqdm(self.queue.items(), unit="photo", disable=len(self.queue) == 1 or None):
            try:
                if not (film and photo in self.clips):
                    self._write(stem, work(photo))
                elif self._may_write(file := self._first_file(stem, photo)):
                    film(photo, file)
                    tqdm.write(str(file))
            except PictureError as error:
                self._fail(error)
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


def _named_clips(flags: argparse.Namespace) -> set[Path]:
    """An animated GIF is still a photo if `-o` names a picture."""
    from ctlgan_hub.pictures.clip_files import is_clip
    from ctlgan_hub.pictures.write import SUFFIXES

    still = Path(flags.output).suffix.lower() in SUFFIXES
    files = [x for x in map(Path, flags.photos) if not (still and x.suffix.lower() == ".gif")]
    return {x for x in files if is_clip(x) and not os.path.isdir(x)}  # noqa: PTH112 (Path's can raise)


def _checked_clip(file: Any) -> Path:
    from ctlgan_hub.pictures.clips import Clip

    return Clip(file).file
