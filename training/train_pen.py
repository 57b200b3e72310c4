"""Teach a drawing model's pen the marks of each style code, from unlabelled drawings."""

from ctlgan_hub.errors import exit_on_error
from ctlgan_hub.trainers.drawing.pen import PRESETS, PenTrainer
from ctlgan_hub.trainers.harness import Run
from ctlgan_hub.trainers.settings import parse_flags

if __name__ == "__main__":
    with exit_on_error():
        settings = parse_flags(PRESETS, __doc__)
        run = Run(settings)
        run.fit(PenTrainer(run, settings))
