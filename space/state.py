"""All that a visitor has chosen. The browser stores it and sends it whole, and the page is rendered from it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from ctlgan_hub.pipelines.framing import SMALLEST_SIZE, USUAL_SIZE, Frame
from ctlgan_hub.vectors.plot import Plot
from space import disk, limits

Share = Annotated[float, Field(ge=0, le=1)]
Text = Annotated[str, Field(max_length=1000)]
Size = Annotated[int, Field(ge=SMALLEST_SIZE, le=limits.SIZE)]
ClipSize = Annotated[int, Field(ge=SMALLEST_SIZE, le=limits.CLIP_SIZE)]
_BLANK_IS_NONE = BeforeValidator(lambda value: None if value == "" else value)
REFERENCE = "reference"  # in place of a bank entry's name: the visitor's own drawing


class Controls(BaseModel):
    """How a portrait is painted. A new one also needs a line in `pick.html` and in the endpoints that paint."""

    frame: Annotated[Frame | None, _BLANK_IS_NONE] = None
    size: Annotated[Size | None, _BLANK_IS_NONE] = None
    aspect: Text = "1:1"
    background: Annotated[Text | None, _BLANK_IS_NONE] = None
    keep_tone: Share | None = None
    strength: Share = 1
    keep_colours: bool = False
    shape: float = Field(default=1, ge=0, le=2)
    exaggerate: Annotated[float, Field(ge=0, le=2)] | None = None
    blend_with: Text = ""
    blend: Share = 0.5


class ClipControls(Controls):
    size: Annotated[ClipSize | None, _BLANK_IS_NONE] = None


class Teaching(BaseModel):
    """What a lesson is asked for."""

    artworks: list[Text] = []
    eyes: dict[Text, list[tuple[Share, Share]]] = {}  # by artwork, in shares of its width and height
    name: Text = ""
    seconds: float = Field(default=limits.USUAL_LESSON, ge=limits.SHORTEST_LESSON, le=limits.LONGEST_LESSON)

    def eyes_of(self, artwork: str) -> tuple[tuple[float, float], ...] | None:
        points = self.eyes.get(artwork, [])
        return tuple(points) if len(points) == 2 else None


class State(Controls, Teaching):
    visitor: str = Field(pattern="^page-[0-9a-f]{32}$")  # random, and made by the browser
    tab: Literal["pick", "teach", "draw", "clip", "mirror"] = "pick"
    photo: Text = str(disk.EXAMPLES / "astronaut.jpg")
    face: int = Field(default=1, ge=1, le=limits.FACES)
    style: Text = ""

    marking: Text = ""  # the artwork whose eyes are being marked
    teaching: bool = False  # the style of the lesson under way is to be chosen when it ends
    pushing: Text = ""  # the style whose push form is open

    reference: Text = ""
    entry: Text = ""
    blend_entry: Text = ""
    entry_share: Share = 0.5
    drawing_frame: Literal["portrait", "face"] = "portrait"
    drawing_size: Size = USUAL_SIZE
    drawing_aspect: Text = "1:1"
    drawing_background: Annotated[Text | None, _BLANK_IS_NONE] = None
    paper: Text = Plot.paper
    pen: float = Plot.pen
    margin: float = Plot.margin

    clip: Text = ""
    clip_frame: Literal["photo", "portrait"] = "photo"
    clip_size: Annotated[ClipSize | None, _BLANK_IS_NONE] = None
    clip_aspect: Text = "1:1"

    notes: dict[Text, tuple[Literal["error", "done"], str]] = {}  # each stays until something in its place changes

    @classmethod
    def read(cls, stored: dict[str, Any]) -> "State":
        """What a browser has stored may come from another version of the app: a bad value gives way to the default."""
        try:
            return cls(**stored)
        except ValidationError as error:
            bad = {fault["loc"][0] for fault in error.errors()}
            return cls(**{name: value for name, value in stored.items() if name not in bad})
