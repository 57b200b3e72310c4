"""Train a base: first `--preset lite`, then `--preset lite-sampler --base <that output>`, then train_encoder.py."""

from dataclasses import dataclass

import torch

from ctlgan_hub.errors import CtlganError, exit_on_error
from ctlgan_hub.trainers.base.sampler import SamplerTrainer
from ctlgan_hub.trainers.base.structure import StructureSettings, StructureTrainer
from ctlgan_hub.trainers.harness import Run
from ctlgan_hub.trainers.settings import parse_flags, setting

STAGES = {"structure": StructureTrainer, "sampler": SamplerTrainer}


@dataclass(frozen=True)
class StageSettings(StructureSettings):
    stage: str = setting("structure", "structure or sampler")


PRESETS = {
    "lite": StageSettings(steps=3338, batch=32),
    "lite-sampler": StageSettings(stage="sampler", steps=2757, batch=32),
}

if __name__ == "__main__":
    with exit_on_error():
        settings = parse_flags(PRESETS, __doc__)
        if settings.stage not in STAGES:
            raise CtlganError(f"--stage must be one of {', '.join(STAGES)}")
        torch.backends.cudnn.benchmark = True
        run = Run(settings)
        run.fit(STAGES[settings.stage](run, settings))
