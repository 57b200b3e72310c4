"""Run by each process of `accelerate launch`: training scripts in turn, noting each one's final state and its writes.

The only argument is a JSON list of command lines. Sharing one launch saves importing torch again for each script.
The first runs in the launcher's precision, and the others in fp32.
"""

import atexit
import hashlib
import json
import os
import runpy
import sys
from pathlib import Path

import pytest
import torch
from accelerate.state import AcceleratorState

from ctlgan_hub.trainers import harness
from tests.support.small import shrink

plain_fit, plain_staged = harness.Run.fit, harness.staged_models
saves, notes = [], {}


def digest(tensors):
    return hashlib.sha256(b"".join(x.detach().float().cpu().numpy().tobytes() for x in tensors)).hexdigest()


def fit(run, trainer, on_step=None):
    states, losses, plain_losses = [digest(trainer.state_dict().values())], [], trainer.losses

    def noted(progress):
        terms = plain_losses(progress)
        names.extend(terms)
        losses.append(sum(term.item() for term in terms.values()))
        return terms

    names = []
    saves.clear()
    trainer.losses = noted
    end = plain_fit(run, trainer, lambda _: states.append(digest(trainer.state_dict().values())))
    note = {"states": states, "losses": losses, "saves": len(saves), "scaled": run.scaler.is_enabled()}
    notes[Path(f"{run.folder}.{run.accelerator.process_index}.json")] = note | {"terms": names}
    return end


@atexit.register  # first, so it runs after the harness's own
def write_notes():
    for file, note in notes.items():
        file.write_text(json.dumps(note | {"group_at_exit": torch.distributed.is_initialized()}))


shrink(pytest.MonkeyPatch())
harness.Run.fit = fit
harness.staged_models = lambda *arguments, **options: saves.append(arguments) or plain_staged(*arguments, **options)
for command in json.loads(sys.argv[1]):
    sys.argv = command
    runpy.run_path(command[0], run_name="__main__")
    os.environ["ACCELERATE_MIXED_PRECISION"] = "no"
    AcceleratorState._reset_state()
