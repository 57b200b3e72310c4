"""Run by each process of `accelerate launch`: training scripts in turn, noting each one's final state and its writes.

The only argument is a JSON list of command lines. Sharing one launch saves importing torch again for each script.
"""

import hashlib
import json
import runpy
import sys
from pathlib import Path

from ctlgan_hub.trainers import harness

plain_fit, plain_staged = harness.Run.fit, harness.staged_models
saves = []


def digest(tensors):
    return hashlib.sha256(b"".join(x.detach().float().cpu().numpy().tobytes() for x in tensors)).hexdigest()


def fit(run, trainer, on_step=None):
    states, losses, plain_losses = [digest(trainer.state_dict().values())], [], trainer.losses

    def noted(progress):
        terms = plain_losses(progress)
        losses.append(sum(term.item() for term in terms.values()))
        return terms

    saves.clear()
    trainer.losses = noted
    end = plain_fit(run, trainer, lambda _: states.append(digest(trainer.state_dict().values())))
    note = {"states": states, "losses": losses, "saves": len(saves), "scaled": run.scaler.is_enabled()}
    Path(f"{run.folder}.{run.accelerator.process_index}.json").write_text(json.dumps(note))
    return end


harness.Run.fit = fit
harness.staged_models = lambda *arguments, **options: saves.append(arguments) or plain_staged(*arguments, **options)
for command in json.loads(sys.argv[1]):
    sys.argv = command
    runpy.run_path(command[0], run_name="__main__")
