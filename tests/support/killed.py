"""Training scripts, each run unbroken, then killed half-way through writing its second checkpoint, then resumed.

The only argument is a JSON list of command lines that end with their output. Forking saves importing torch each time.
"""

import gc
import json
import multiprocessing
import os
import runpy
import shutil
import signal
import sys

import pytest
import torch

import ctlgan_hub.trainers.drawing.style_bank  # noqa: F401 - slow imports come before the forks
from tests.support.small import shrink


def train(command, kill):
    plain_save, saves = torch.save, []

    def save(state, file):
        plain_save(state, file)
        saves.append(file)
        if kill and len(saves) == 2:
            os.truncate(getattr(file, "name", file), 1000)
            os.kill(os.getpid(), signal.SIGKILL)

    torch.save, sys.argv = save, command
    runpy.run_path(command[0], run_name="__main__")


def run(command, kill=False):
    process = multiprocessing.get_context("fork").Process(target=train, args=(command, kill))
    process.start()
    process.join()
    assert process.exitcode == (-signal.SIGKILL if kill else 0), command


shrink(pytest.MonkeyPatch())
gc.freeze()
for *command, output in json.loads(sys.argv[1]):
    run([*command, f"{output}/unbroken"])
    run([*command, f"{output}/resumed", "--save-every", "0"], kill=True)
    shutil.copytree(f"{output}/resumed", f"{output}/killed")
    run([*command, f"{output}/resumed", "--resume"])
