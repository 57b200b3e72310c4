"""Train the network that doubles the size of a painting."""

from ctlgan_hub.errors import exit_on_error
from ctlgan_hub.trainers.enlarger import PRESETS, EnlargerTrainer
from ctlgan_hub.trainers.harness import Run
from ctlgan_hub.trainers.settings import parse_flags

if __name__ == "__main__":
    with exit_on_error():
        settings = parse_flags(PRESETS, __doc__)
        run = Run(settings)
        run.fit(EnlargerTrainer(run, settings))
