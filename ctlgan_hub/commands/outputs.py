"""What `-o` means for a command that writes pictures: the folder, the files' names, and what may be replaced."""

import argparse
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.files import check_output_folder

if TYPE_CHECKING:
    from PIL import Image

_FACE = r"\.face\d+"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="FOLDER_OR_FILE", help="a folder, or one result's file: me.jpg")
    add("--overwrite", action="store_true", help="also replace files that ctlgan did not write, though never an input")


def output_stems(photos: Sequence[Path]) -> list[str]:
    """A different name for each photo: its stem, else its whole name, else that and a number.

    Names are compared without case, and no name is one that another photo's further faces would get.
    """

    def key(name: str) -> str:
        return re.sub(rf"({_FACE})+$", "", name.casefold())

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


class Output:
    """A `folder`, or one `file` in it. `-o` is a file if it ends like a picture's name and is not a folder already."""

    def __init__(self, place: str, overwrite: bool = False, suffix: str = ".png") -> None:
        """`suffix` is that of the files in a folder: `.png`, `.svg` or `.mp4`."""
        from PIL import Image

        from ctlgan_hub.pictures.clip_files import CLIP_SUFFIXES, check_clip_name
        from ctlgan_hub.pictures.write import check_picture_name

        path = Path(place)
        is_folder = place.endswith(("/", os.sep)) or path.is_dir()
        is_file = not is_folder and path.suffix.lower() in (*Image.registered_extensions(), ".svg", *CLIP_SUFFIXES)
        self.file: Path | None = path if is_file else None
        self.folder: Path = path.parent if is_file else path
        self.suffix, self.overwrite = path.suffix if is_file else suffix, overwrite
        check_output_folder(self.folder)
        if is_file and suffix == ".mp4":
            check_clip_name(path)
        elif is_file and suffix != ".svg":
            check_picture_name(path)
        elif self.suffix.lower() != suffix:
            raise CtlganError(f"cannot write an SVG to {path}: end its name in .svg")
        self._inputs: set[tuple[int, int]] = set()
        self._earlier: defaultdict[str, list[Path]] = defaultdict(list)
        for file in self.folder.glob(f"*{self.suffix}"):
            self._earlier[re.sub(f"{_FACE}$", "", file.stem)].append(file)

    def protect(self, inputs: Iterable[Path]) -> None:
        """These files are never replaced or removed, under any of their names."""
        self._inputs |= {_identity(file) for file in inputs if file.is_file()}

    def holds_result(self, file: Path) -> bool:
        """Whether an earlier run wrote `file` into this folder."""
        from ctlgan_hub.pictures.write import is_ours

        return file.is_file() and self.folder.is_dir() and file.parent.samefile(self.folder) and is_ours(file)

    def paths(self, stem: str, faces: Iterable[int] = (1,)) -> dict[int, Path]:
        """The file for each face number. A named `file` goes to the first of them, whatever its number."""
        stem, numbers = self.file.stem if self.file else stem, sorted(faces)
        plain = numbers[:1] if self.file else [1]
        return {n: self.folder / f"{stem}{'' if n in plain else f'.face{n}'}{self.suffix}" for n in numbers}

    def check(self, file: Path) -> None:
        from ctlgan_hub.pictures.write import check_replaceable

        if self._is_input(file):
            raise CtlganError(f"{file} is one of the inputs, so it is not overwritten: choose another -o")
        check_replaceable(file, self.overwrite)

    def write(self, result: "Image.Image | str", file: Path) -> None:
        """A picture, or the text of an SVG."""
        from ctlgan_hub.pictures.write import write_picture, write_svg

        self.check(file)
        if isinstance(result, str):
            write_svg(result, file, overwrite=True)
        else:
            write_picture(result, file, overwrite=True)

    def remove_stale(self, stem: str, current: Iterable[Path]) -> None:
        """Remove what an earlier run wrote for this photo, in this format, and this run did not."""
        from ctlgan_hub.pictures.write import is_ours

        for file in set(self._earlier[self.file.stem if self.file else stem]).difference(current):
            if is_ours(file) and not self._is_input(file):
                file.unlink()

    def _is_input(self, file: Path) -> bool:
        return file.exists() and _identity(file) in self._inputs


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
