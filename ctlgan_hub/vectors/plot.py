"""The paper and the pen. Nothing here imports a library, so a bad setting is refused at once."""

import math
import re
from dataclasses import dataclass
from numbers import Real

from ctlgan_hub.errors import CtlganError

PAPERS = {
    "a6": (105, 148),
    "a5": (148, 210),
    "a4": (210, 297),
    "a3": (297, 420),
    "a2": (420, 594),
    "letter": (215.9, 279.4),
    "legal": (215.9, 355.6),
    "tabloid": (279.4, 431.8),
}
_SIDES = (20, 2000)  # millimetres, of the paper; the first also of what its margins leave
_PENS = (0.1, 5)
_LENGTHS = (0.1, 10_000)  # metres
_LENGTH_ON_A4 = 25
_MILLIMETRES = re.compile(r"(\d+(?:\.\d+)?) *x *(\d+(?:\.\d+)?) *(?:mm)?")


@dataclass(frozen=True)
class Plot:
    """
    Attributes:
        paper: One of `PAPERS`, which is turned for a wide drawing, or width by height in millimetres, as `300x200`.
        pen: The width of its line, in millimetres.
        margin: Millimetres that are kept clear on every side.
        max_length: Metres of line in all. By default 25 on A4, and in proportion to the area on other paper.
    """

    paper: str = "a4"
    pen: float = 0.5
    margin: float = 15
    max_length: float | None = None

    def __post_init__(self) -> None:
        _check("pen", self.pen, *_PENS, "mm")
        _check("margin", self.margin, 0, (min(self.sheet()) - _SIDES[0]) / 2, "mm on this paper")
        if self.max_length is not None:
            _check("max_length", self.max_length, *_LENGTHS, "m")

    def sheet(self, wide: bool = False) -> tuple[float, float]:
        """Width and height in millimetres, for a drawing that is `wide` or not."""
        name = str(self.paper).strip().lower()
        if name in PAPERS:
            short, long = PAPERS[name]
            return (long, short) if wide else (short, long)
        sides = _MILLIMETRES.fullmatch(name)
        if not sides or not all(_SIDES[0] <= float(side) <= _SIDES[1] for side in sides.groups()):
            kinds = f"one of {', '.join(PAPERS)}, or sides of {_SIDES[0]} to {_SIDES[1]} mm, such as 300x200"
            raise CtlganError(f"--paper (paper=) must be {kinds}, not {self.paper!r}")
        return float(sides[1]), float(sides[2])

    @property
    def most_line(self) -> float:
        """In millimetres."""
        return 1000 * (self.max_length or _LENGTH_ON_A4 * math.prod(self.sheet()) / math.prod(PAPERS["a4"]))


def _check(name: str, value: object, least: float, most: float, unit: str) -> None:
    if not (isinstance(value, Real) and least <= float(value) <= most):
        flag = f"--{name.replace('_', '-')} ({name}=)"
        raise CtlganError(f"{flag} must be from {least:g} to {most:g} {unit}, not {value!r}")
