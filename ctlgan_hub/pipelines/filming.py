"""From the frames of a clip to their views: what `preparing` does for a photo, with a memory of the frames before."""

from dataclasses import replace

import numpy as np
from PIL import Image

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.faces.align import aligned_side
from ctlgan_hub.faces.camera import Camera, Easing
from ctlgan_hub.faces.frame import Box
from ctlgan_hub.faces.sitters import FoundFace, found_face
from ctlgan_hub.faces.tracking import Track, Tracker
from ctlgan_hub.models.ctlgan.decoder import Traits
from ctlgan_hub.pictures.geometry import Size, scaled
from ctlgan_hub.pipelines.framing import SMALLEST_SIZE, USUAL_SIZE, Framing
from ctlgan_hub.pipelines.preparing import frame_for
from ctlgan_hub.pipelines.views import View, face_view, photo_views, window_view

LARGEST_SIZE, LARGEST_OWN_SIZE = 3840, 1920
_LEAST_READ = 1280  # the long side of a larger clip that a face is cut from
_FACE_SLACK = 0.012  # of the aligned frame's side


class Filming:
    """`follow` each frame in turn, and then ask for its `glimpse` or its `views`.

    Attributes:
        size: Of the results. Its sides are even, as H.264 needs.
        read_size: That `follow` takes frames at.
    """

    def __init__(self, source: Size, framing: Framing, traits: Traits, needs_person: bool) -> None:
        """With `needs_person`, a frame that shows no face is still searched for a person's outline."""
        unsaid = framing.frame is None and not framing.aligned and framing.face is None and framing.ratio == 1
        frame = "photo" if unsaid and traits.paints_scenes else frame_for(framing, traits)
        if frame != "photo" and framing.face == "all":
            raise CtlganError(f"a clip's {frame} frame follows one face: give its number, or use the photo frame")
        usual = min(max(*source, SMALLEST_SIZE), LARGEST_OWN_SIZE) if frame == "photo" else USUAL_SIZE
        side = framing.size or (usual if traits.paints_scenes else traits.size)
        if side > LARGEST_SIZE:
            raise CtlganError(f"a clip's size is at most {LARGEST_SIZE} px, not {side}")
        shape = source if frame == "photo" else (framing.ratio, 1)
        width, height = scaled(shape, side / 2 / max(shape))
        self.size, self.framing = (2 * width, 2 * height), replace(framing, frame=frame, size=2 * max(width, height))
        closer = min(max(2 * side, _LEAST_READ) / max(source), 1)
        self.read_size = self.size if frame == "photo" else scaled(source, closer)
        self._traits, self._needs_person = traits, needs_person
        self._tracker, self._easing = Tracker(searching=traits.faces and not framing.aligned), Easing()
        self._camera = Camera(width / height) if frame == "portrait" else None
        self._sitter: Track | None = None
        self._picture, self._box = Image.new("RGB", source), Box(0, 0, *source)
        self._faces: list[FoundFace] = []

    def follow(self, picture: Image.Image, seconds: float) -> bool:
        """Take the next frame, and say whether it begins a shot."""
        tracker, before = self._tracker, self._sitter
        tracker.follow(picture, seconds)
        self._picture, self._box, tracks = picture, Box(0, 0, *picture.size), tracker.tracks
        if self.framing.frame != "photo" and before not in tracks:
            number = self.framing.face if isinstance(self.framing.face, int) else 1
            self._sitter = tracks[number - 1] if number <= len(tracks) else None
        sitter, jump = self._sitter, tracker.cut and (self._sitter is not before or not before)
        marks = [x.landmarks for x in tracks if self.framing.frame == "photo" or x is sitter]
        if self._camera:
            if sitter and (sitter.found == seconds or sitter is not before):
                self._camera.compose(picture, sitter.landmarks)
            self._box = self._camera.follow(picture, sitter.landmarks if sitter else None, seconds, jump)
        elif sitter:
            marks = [self._easing(marks[0], _FACE_SLACK * aligned_side(marks[0]), seconds, sitter is not before)]
        self._faces = [found_face(picture, x, number) for number, x in enumerate(marks, 1)]
        return jump or (sitter is not before and not (self._camera and sitter and before))

    def glimpse(self, size: Size) -> np.ndarray:
        """What the result shows of the frame, at a small `size`."""
        if self.framing.frame == "face":
            return np.asarray(self._face().crop(self._picture, size[0]))
        return np.asarray(self._picture.resize(size, Image.Resampling.BILINEAR, self._box, 2.0))

    def views(self) -> list[View]:
        picture, faces, traits = self._picture, self._faces, self._traits
        if self.framing.frame == "face":
            return [face_view(picture, self._face(), self.framing, traits)]
        if self.framing.frame == "portrait" and faces:
            return [window_view(picture, faces[0], self._box, self.size, traits)]
        picture = picture.resize(self.size, Image.Resampling.BICUBIC, self._box)
        if faces or not self._needs_person:
            return photo_views(picture, faces, self.framing, traits)
        return photo_views(picture, [found_face(picture, None)], self.framing, traits)[:1]

    def _face(self) -> FoundFace:
        """With none, the picture's central square."""
        return self._faces[0] if self._faces else found_face(self._picture, None)
