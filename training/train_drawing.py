"""Learn to draw photos in any style of a bank, from unpaired drawings and photos."""

from ctlgan_hub.errors import exit_on_error
from ctlgan_hub.trainers.drawing.recipes import PRESETS
from ctlgan_hub.trainers.drawing.trainer import DrawingTrainer
from ctlgan_hub.trainers.harness import Run
from ctlgan_hub.trainers.settings import parse_flags

if __name__ == "__main__":
    with exit_on_error():
        settings = parse_flags(PRESETS, __doc__)
        run = Run(settings)
        run.fit(DrawingTrainer(run, settings))
