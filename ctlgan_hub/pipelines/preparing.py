"""From a photo to the views of its results: the steps that portraits and drawings share."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from ctlgan_hub.errors import CtlganError, NoFaceError
from ctlgan_hub.faces.sitters import FoundFace, choose_faces, find_faces
from ctlgan_hub.models.ctlgan.decoder import Traits
from ctlgan_hub.pictures.read import Photo, Source, open_photo
from ctlgan_hub.pipelines.framing import Frame, Framing
from ctlgan_hub.pipelines.views import View, face_view, photo_views, portrait_view

logger = logging.getLogger(__name__)


class Prepared(NamedTuple):
    """For each result that a photo will give: its views, and the face that it is of, or None for a whole photo."""

    views: list[list[View]]
    faces: list[FoundFace | None]

    @property
    def nbytes(self) -> int:
        return bytes_in(self.views)


def bytes_in(held: object) -> int:
    return sum(map(bytes_in, held)) if isinstance(held, list | tuple) else getattr(held, "nbytes", 0)


def prepare(
    photo: Source, faces: Sequence[FoundFace] | None, framing: Framing, traits: Traits, without_face: str = ""
) -> Prepared:
    """Read a photo, find its faces unless they are given, and frame them. `without_face` is advice for an error."""
    frame, picture = frame_for(framing, traits), open_photo(photo)
    if faces is None:
        faces = find_faces(picture, framing.aligned or not traits.faces, frame != "portrait" or bool(framing.face))
    if frame == "photo":
        return Prepared([photo_views(picture, faces, framing, traits)], [None])
    if not faces:
        raise NoFaceError(
            f"found no face in {picture.name}; {without_face}--aligned (aligned=True) takes a face crop as it is"
        )
    chosen = _choose(picture, faces, framing.face or (None if frame == "portrait" else "all"))
    view = portrait_view if frame == "portrait" and chosen[0].landmarks is not None else face_view
    return Prepared([[view(picture, face, framing, traits)] for face in chosen], [*chosen])


def frame_for(framing: Framing, traits: Traits) -> Frame:
    if traits.paints_scenes:
        return "face" if framing.aligned and framing.frame != "photo" else framing.frame or "portrait"
    if framing.frame not in (None, "face") or framing.ratio != 1:
        raise CtlganError("this style's base paints only the square face frame: the others need a lite base")
    return "face"


def _choose(picture: Photo, faces: Sequence[FoundFace], face: int | str | None) -> list[FoundFace]:
    chosen = choose_faces(picture, faces, face)
    if face is None and (left := [str(x.number) for x in faces if x not in chosen]):
        which = f"face {left[0]} is" if len(left) == 1 else f"faces {', '.join(left)} are"
        logger.warning("in %s, %s taken for a passer-by; --face all (face='all') paints everyone", picture.name, which)
    return chosen
