"""Where the work runs. ZeroGPU lends its GPU by the second, so there only training asks for it."""

import os
from collections.abc import Callable
from typing import TypeVar

from space import limits

ZERO_GPU = os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")
if ZERO_GPU:
    import spaces  # before anything touches CUDA

from ctlgan_hub import best_device  # noqa: E402

DEVICE = "cpu" if ZERO_GPU else str(best_device())
LONGEST_LESSON = 60 if ZERO_GPU else limits.LONGEST_LESSON
_START_UP = 30  # seconds before the first step

Function = TypeVar("Function", bound=Callable[..., object])


def on_gpu(function: Function) -> Function:
    """On ZeroGPU, run in a forked worker: arguments and results are pickled, and nothing else is shared."""
    return spaces.GPU(function, duration=LONGEST_LESSON + _START_UP) if ZERO_GPU else function
