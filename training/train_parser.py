"""Train the parser that painting takes its masks from."""

from ctlgan_hub.errors import exit_on_error
from ctlgan_hub.trainers.harness import Run
from ctlgan_hub.trainers.parser.trainer import PRESETS, ParserTrainer
from ctlgan_hub.trainers.settings import parse_flags

if __name__ == "__main__":
    with exit_on_error():
        settings = parse_flags(PRESETS, __doc__)
        run = Run(settings)
        run.fit(ParserTrainer(run, settings))
