"""Train a base's encoder by the paper's dual path: the lite one's z+, the paper's own, or a structure code for it."""

from ctlgan_hub.errors import exit_on_error
from ctlgan_hub.trainers.encoder.lite import LiteEncoderTrainer
from ctlgan_hub.trainers.encoder.paper import PaperEncoderTrainer
from ctlgan_hub.trainers.encoder.recipes import PRESETS
from ctlgan_hub.trainers.harness import Run
from ctlgan_hub.trainers.settings import parse_flags

if __name__ == "__main__":
    with exit_on_error():
        settings = parse_flags(PRESETS, __doc__)
        run = Run(settings)
        trainer = LiteEncoderTrainer if settings.architecture == "lite" else PaperEncoderTrainer
        run.fit(trainer(run, settings))
