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
RECORDS = 10_000  # of each kind of small thing: references' codes, results' file names and finished lessons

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
