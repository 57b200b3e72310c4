"""The classes that the encoder's face parser predicts."""

from enum import IntEnum


class Region(IntEnum):
    BACKGROUND = 0
    SKIN = 1
    NOSE = 2
    GLASSES = 3
    EYES = 4
    BROWS = 5
    EARS = 6
    MOUTH = 7
    LIPS = 8
    HAIR = 9
    HAT = 10
    NECK = 11
    CLOTHES = 12
