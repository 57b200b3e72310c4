"""Everything that bounds what visitors can use of the machine."""

QUEUE = 48  # requests that may wait
PAINTERS = 3  # portraits and drawings made at once
TRANSFERS = 2  # pulls and pushes at once
LESSONS = 4  # visitors who may be teaching or waiting to; one trains at a time
LONGEST_LESSON = 300  # seconds

UPLOAD_BYTES = 50 * 10**6
REPO_BYTES = 150 * 10**6  # of a Hub repo, or of an unpacked zip file
STYLES_EACH = 6
STYLE_BYTES = 1500 * 10**6  # of all visitors' styles together
PHOTO_BYTES = 500 * 10**6  # of all encoded photos together
CROP_BYTES = 200 * 10**6  # of the faces and scenes cut from all photos
SMALL_BYTES = 10**6  # of each kind of small thing: references' codes, file names and messages
PHOTOS_EACH = 4
FACES = 12  # in one photo, largest first

KEEP_PHOTOS = 900  # seconds, for files and for encoded photos
KEEP_STYLES = 3600
SWEEP_EVERY = 60
