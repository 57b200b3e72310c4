"""Learn a style from 1 to 10 artworks: `ctlgan adapt`, for `accelerate launch`."""

import sys

from ctlgan_hub.cli import main

if __name__ == "__main__":
    main(["adapt", *sys.argv[1:]])
