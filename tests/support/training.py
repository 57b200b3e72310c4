"""A trainer of three numbers, and ways to look at a real trainer's terms."""

import json
import runpy
import sys
from dataclasses import replace

import pytest
import torch
from PIL import Image

from ctlgan_hub import read_exemplars
from ctlgan_hub.trainers.adaptation.base_fit import base_for, fit_to_base
from ctlgan_hub.trainers.adaptation.recipes import PRESETS
from ctlgan_hub.trainers.adaptation.trainer import AdaptTrainer
from ctlgan_hub.trainers.harness import Progress, Run, Trainer
from ctlgan_hub.trainers.settings import RunSettings
from tests.support import ROOT


class Bowl(Trainer):
    def __init__(self, fail_at=None):
        super().__init__()
        self.x, self.fail_at = torch.nn.Parameter(torch.randn(3)), fail_at

    def groups(self):
        return [{"params": [self.x], "lr": 0.1}]

    def losses(self, progress):
        return {"bowl": (self.x - torch.randn(3)).square().sum() * (torch.nan if progress.step == self.fail_at else 1)}

    def preview(self):
        return Image.new("RGB", (4, 4))

    def export(self, folder):
        (folder / "x.json").write_text(json.dumps(self.x.tolist()))


def fit(folder, on_step=None, fail_at=None, **settings):
    run = Run(RunSettings(**{"output": str(folder), "steps": 9, "progress": False} | settings))
    return run.fit(Bowl(fail_at), on_step), (folder / "x.json").read_text()


def run_script(script, *flags):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", [script, *map(str, flags)])
        runpy.run_path(str(ROOT / "training" / script), run_name="__main__")


def adapt_trainer(exemplar, preset="default", *, base, aligned=True, **given):
    settings = replace(PRESETS[preset], base=base, batch=1, **given)
    settings = fit_to_base(settings, base_for(settings), given)
    trainer = AdaptTrainer(Run(settings), settings, read_exemplars(exemplar, aligned))
    trainer.start(0)
    return trainer


def losses(trainer, step):
    with trainer.run.autocast():
        return trainer.losses(Progress(step, 0, 0.5))


def moves(term, parameters):
    gradients = torch.autograd.grad(term, list(parameters), retain_graph=True, allow_unused=True)
    assert all(x is None or x.isfinite().all() for x in gradients)
    return any(x is not None and x.any() for x in gradients)
