"""Learn a style extractor and its bank from unlabelled drawings."""

from ctlgan_hub.errors import exit_on_error
from ctlgan_hub.trainers.drawing.style_bank import PRESETS, StyleBankTrainer
from ctlgan_hub.trainers.harness import Run
from ctlgan_hub.trainers.settings import parse_flags

if __name__ == "__main__":
    with exit_on_error():
        settings = parse_flags(PRESETS, __doc__)
        run = Run(settings)
        run.fit(StyleBankTrainer(run, settings))
