"""Everything that bounds what visitors can use of the machine."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ctlgan_hub import CtlganError
from space import ZERO_GPU

QUEUE = 48  # calls of the endpoints that may wait
PAINTERS = 3  # tiles and quick results made at once
FULL_PAINTERS = 2  # full results and SVGs made at once, beside those
TRANSFERS = 2  # pulls and pushes at once
LESSONS = 4  # visitors who may be teaching or waiting to; one trains at a time
SHORTEST_LESSON = 10  # seconds
USUAL_LESSON, LONGEST_LESSON = (30, 60) if ZERO_GPU else (60, 300)

UPLOAD_BYTES = 50 * 10**6
REPO_BYTES = 150 * 10**6  # of a Hub repo, or of an unpacked zip file
SIZE = 4096  # of a result's long side, in pixels
STYLES_EACH = 6
STYLE_BYTES = 1500 * 10**6  # of all visitors' styles together
PHOTO_BYTES = 500 * 10**6  # of all encoded photos together
CROP_BYTES = 200 * 10**6  # of the faces cut from all photos
PHOTOS_EACH = 4
FRAMINGS_EACH = 16  # a photo is encoded for each face, frame, aspect and size
FACES = 12  # in one photo, largest first
RECORDS = 10_000  # of each kind of small thing: references' codes, results' file names, finished lessons and clips

# Clips and the mirror are painted where portraits are, so on ZeroGPU they use the CPU and nobody's quota.
CLIPS = 4  # visitors who may be painting a clip or waiting to; one is painted at a time
CLIP_SECONDS, CLIP_FRAMES = 30, 1000
CLIP_SIDE = 4096  # of an uploaded clip's long side, in pixels
CLIP_SIZE = 1280  # of a painted one's
CLIP_UNWATCHED = 30  # seconds without a word from its visitor, after which a clip is stopped
MIRRORS = 3  # visitors at once, each with one frame at a time
MIRROR_SIDE = 640  # of a camera frame's long side, in pixels
MIRROR_BYTES = 500_000  # of a camera frame, as it is sent
MIRROR_SIZE = 368  # of its painting: the largest that takes one pass and no finish

KEEP_MIRROR = 10  # seconds after its last frame, if its page has not said that it stopped
KEEP_PHOTOS = 900  # seconds, for files and for encoded photos
KEEP_STYLES = 3600
SWEEP_EVERY = 60

BUSY = "the app is busy with other visitors: try again in a moment"
painters, full_painters, transfers = map(threading.Semaphore, (PAINTERS, FULL_PAINTERS, TRANSFERS))


@contextmanager
def turn(places: threading.Semaphore) -> Iterator[None]:
    """Hold one of the `painters`, `full_painters` or `transfers`."""
    if not places.acquire(timeout=60):
        raise CtlganError(BUSY)
    try:
        yield
    finally:
        places.release()
