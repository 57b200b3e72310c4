"""The loop that every trainer runs in: budget, schedule, seeds, logging, checkpoints and resume."""

import atexit
import dataclasses
import json
import math
import os
import signal
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import torch
from accelerate import Accelerator
from accelerate.tracking import get_available_trackers
from accelerate.utils import LoggerType
from PIL import Image
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn
from tqdm.auto import tqdm

from ctlgan_hub.devices import best_device, choose_device, fast_precision
from ctlgan_hub.errors import CtlganError
from ctlgan_hub.files import is_occupied
from ctlgan_hub.hub.checkpoints import read_checkpoint
from ctlgan_hub.hub.facts import recipe_of
from ctlgan_hub.hub.folders import finish_saves, staged, staged_models
from ctlgan_hub.models.hub import HubModel
from ctlgan_hub.trainers.replicas import average_gradients, copy_from_first
from ctlgan_hub.trainers.settings import RunSettings, as_flag

CHECKPOINT = "checkpoint.pt"
_MAY_CHANGE_ON_RESUME = "output steps seconds resume overwrite save_every log_with progress workers device"


def weighted(**table: tuple[float, Tensor | Callable[[], Tensor]]) -> dict[str, Tensor]:
    """An objective, from its rows of `name=(weight, term)`.

    A row of weight 0 is left out. If its term is a function, that is then not called.
    """
    return {name: weight * (term() if callable(term) else term) for name, (weight, term) in table.items() if weight}


@dataclass(frozen=True)
class Progress:
    """Where a run stands: steps done, seconds spent, and the share of its budget that they used."""

    step: int
    seconds: float
    done: float

    def between(self, start: float, end: float) -> float:
        """A value that goes linearly from `start` to `end` over the run."""
        return start + self.done * (end - start)


class Trainer(nn.Module, ABC):
    """One training problem. Its `state_dict` is its checkpoint."""

    warm_up = 0.03  # shares of the run
    cool_down = 0.6

    @abstractmethod
    def groups(self) -> list[dict[str, Any]]:
        """Adam's parameter groups. A generator and its discriminator step together."""

    @abstractmethod
    def losses(self, progress: Progress) -> dict[str, Tensor]:
        """Weighted terms of one batch, whose sum is minimised. A step takes `accumulate` batches."""

    @abstractmethod
    def preview(self) -> Image.Image:
        """A grid of samples."""

    @abstractmethod
    def export(self, folder: Path) -> None:
        """Save the result."""

    def results(self) -> Sequence[HubModel]:
        """The models that it trains and `export` saves. Their cards are given the run's recipe."""
        return ()

    def start(self, draws: int) -> None:
        """Called once before the loop, with the number of times that `losses` has already been called."""

    def after_step(self, progress: Progress) -> None:
        """Called once the weights have moved."""

    def learning_rate(self, progress: Progress) -> float:
        """A linear rise, a plateau, then a linear fall almost to zero."""
        return min(1.0, 0.05 + progress.done / self.warm_up, 0.01 + (1 - progress.done) / self.cool_down)


class Run:
    """Made before the trainer, so that a bad output folder is refused early and initial weights are seeded."""

    def __init__(self, settings: RunSettings) -> None:
        self.settings = settings
        self.folder = Path(settings.output) if settings.output else None
        _check(settings)
        device, replicated = choose_device(settings.device), int(os.environ.get("WORLD_SIZE", 1)) > 1
        if replicated and device.index is not None:
            raise CtlganError(f"each process takes its own GPU, so pass --device {device.type}, not {device}")
        # Accelerate keeps its first device for the life of a process, so a lone process does not tell it of --device.
        on_cpu = (device if replicated else best_device()).type == "cpu"
        self.accelerator = Accelerator(cpu=on_cpu, log_with=settings.log_with or None, project_dir=self.folder)
        self.device = device if settings.device and not replicated else self.accelerator.device
        self.scaler = torch.GradScaler(self.device.type, 2.0**10, enabled=self.accelerator.mixed_precision == "fp16")
        if self.device.type == "cpu" and os.environ.get("ACCELERATE_USE_CPU") == "False":
            # Without --cpu, the launcher expects a GPU and allows one thread.
            torch.set_num_threads(joblib.cpu_count(only_physical_cores=True))
        self.accelerator.wait_for_everyone()
        torch.manual_seed(settings.seed)

    def autocast(self) -> Any:
        """The launcher's mixed precision if it names one, else bf16 where the hardware gains."""
        dtype = {"bf16": torch.bfloat16, "fp16": torch.float16}.get(self.accelerator.mixed_precision)
        return torch.autocast(self.device.type, dtype) if dtype else fast_precision(self.device)

    def gradient(self, output: Tensor, inputs: Tensor) -> Tensor:
        """The gradient of a scalar, for a loss that is made of it. It is taken under fp16's loss scaling."""
        with torch.autocast(self.device.type, enabled=False):
            (scaled,) = torch.autograd.grad(self.scaler.scale(output), inputs, create_graph=True)
        return scaled.float() / self.scaler.get_scale()

    def compile[Function: Callable[..., Any]](self, function: Function) -> Function:
        """Compile a hot function if the launcher names a `--dynamo_backend`."""
        backend = self.accelerator.state.dynamo_plugin.backend.value.lower()
        return function if backend == "no" else torch.compile(function, backend=backend, dynamic=False)  # type: ignore[return-value]

    def fit(self, trainer: Trainer, on_step: Callable[[Progress], bool | None] | None = None) -> Progress:
        """Train until the budget ends, `on_step` returns True or the user presses Ctrl-C; then save the result."""
        settings, accelerator = self.settings, self.accelerator
        if self.folder and accelerator.is_main_process:
            with staged(self.folder):  # a folder that cannot be written fails now, and not at the first save
                pass
        trainer.to(self.device)
        optimiser = torch.optim.Adam(trainer.groups(), fused=True)
        rates = [group["lr"] for group in optimiser.param_groups]
        progress = self._restore(trainer, optimiser) if settings.resume else self._progress(0, 0.0)
        trainer.start(progress.step * settings.accumulate)
        if accelerator.num_processes > 1:
            copy_from_first([*trainer.parameters(), *trainer.buffers()])
        accelerator.init_trackers("logs")

        # Reading a loss makes the CPU wait for the GPU.
        report_every = 20 if self.device.type == "cuda" else 1
        began, saved, stop = None, progress.seconds, False
        hidden = not (settings.progress and accelerator.is_main_process)
        shape = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining} {desc}"
        bar = tqdm(total=1.0, initial=progress.done, bar_format=shape, disable=hidden, mininterval=1)
        with bar, _interruption() as interrupted:
            while progress.done < 1 and not stop:
                for group, rate in zip(optimiser.param_groups, rates, strict=True):
                    group["lr"] = rate * trainer.learning_rate(progress)
                terms = self._step(trainer, optimiser, progress)
                began = began or time.monotonic() - progress.seconds  # the first step may have been compiling
                seconds, stop = self._agree(time.monotonic() - began, interrupted.is_set())
                progress = self._progress(progress.step + 1, seconds)
                trainer.after_step(progress)
                due = seconds - saved >= settings.save_every
                if progress.step % report_every == 0 or due or stop or progress.done >= 1:
                    bar.set_description_str(self._report(terms, progress), refresh=False)
                    bar.update(progress.done - bar.n)
                if on_step:
                    stop = self._agree(seconds, bool(on_step(progress)) or stop)[1]
                if due and progress.done < 1 and not stop:
                    self._save(trainer, optimiser, progress)
                    saved = seconds
        self._save(trainer, optimiser, progress)
        self._end()
        return progress

    def _end(self) -> None:
        """As `Accelerator.end_training`, but the process group lasts until exit, for any run that follows.

        If it is not destroyed then, its threads can outlive the interpreter, which aborts the process.
        """
        self.accelerator.wait_for_everyone()
        for tracker in self.accelerator.trackers:
            tracker.finish()
        if self.accelerator.num_processes > 1:
            atexit.register(self.accelerator.state.destroy_process_group)

    def _step(self, trainer: Trainer, optimiser: torch.optim.Optimizer, progress: Progress) -> dict[str, Tensor]:
        count, processes = self.settings.accumulate, self.accelerator.num_processes
        means: dict[str, Tensor] = {}
        for turn in range(count):
            # Each batch has its own seed, so a resumed run draws what an unbroken one would.
            entropy = [self.settings.seed, progress.step, turn * processes + self.accelerator.process_index]
            torch.manual_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))
            with self.autocast():
                terms = trainer.losses(progress)
            self.scaler.scale(torch.stack(list(terms.values())).sum() / count).backward()
            means |= {name: means.get(name, 0) + term.detach() / count for name, term in terms.items()}
        if processes > 1:
            average_gradients([p for group in optimiser.param_groups for p in group["params"]])
            copy_from_first(list(trainer.buffers()))
        self.scaler.unscale_(optimiser)
        for group in optimiser.param_groups:
            if "clip" in group:
                nn.utils.clip_grad_norm_(group["params"], group["clip"])
        self.scaler.step(optimiser)
        self.scaler.update()
        optimiser.zero_grad()
        return means

    def _agree(self, seconds: float, stop: bool) -> tuple[float, bool]:
        """Processes share one clock and one decision to stop."""
        if self.accelerator.num_processes == 1:
            return seconds, stop
        shared = self.accelerator.reduce(torch.tensor([seconds, float(stop)], device=self.device), "mean").tolist()
        return shared[0], shared[1] > 0

    def _progress(self, step: int, seconds: float) -> Progress:
        done = max(step / self.settings.steps, seconds / (self.settings.seconds or math.inf))
        return Progress(step, seconds, min(done, 1.0))

    def _report(self, terms: dict[str, Tensor], progress: Progress) -> str:
        means = self.accelerator.reduce(torch.stack(list(terms.values())).detach(), "mean")
        values = dict(zip(terms, means.tolist(), strict=True))
        # Under fp16, a step that overflows is skipped and the scale halved; only a scale that keeps falling is a fault.
        recovering = self.scaler.is_enabled() and self.scaler.get_scale() > 2**-10
        for name, value in values.items():
            if not (math.isfinite(value) or recovering):
                raise CtlganError(f"the {name} loss is {value} at step {progress.step}; any earlier save is kept")
        self.accelerator.log(values, step=progress.step)
        return f"step {progress.step} " + " ".join(f"{name} {value:.3f}" for name, value in values.items())

    def _save(self, trainer: Trainer, optimiser: torch.optim.Optimizer, progress: Progress) -> None:
        """The result so far and, while there is more to do, a checkpoint."""
        if not all(parameter.isfinite().all() for parameter in trainer.parameters()):
            raise CtlganError(f"the weights are not finite at step {progress.step}; any earlier save is kept")
        settings = dataclasses.asdict(self.settings)
        record = settings | {"reached": vars(progress)}
        for model in trainer.results():
            model.facts = {**model.facts, "recipe": recipe_of(record)}
        if self.folder is None or not self.accelerator.is_main_process:
            return
        with staged_models(self.folder, remove=[self.folder / CHECKPOINT]) as scratch:
            trainer.export(scratch)
            with torch.no_grad(), self.autocast(), torch.backends.cudnn.flags(enabled=True, benchmark=False):
                trainer.preview().save(scratch / "samples.jpg", quality=92)
            (scratch / "run.json").write_text(json.dumps(record, indent=2))
            if progress.done < 1:
                state: dict[str, Any] = {"trainer": trainer.state_dict(), "optimiser": optimiser.state_dict()}
                state |= {"settings": settings, "processes": self.accelerator.num_processes}
                state |= {"scaler": self.scaler.state_dict(), "step": progress.step, "seconds": progress.seconds}
                with (scratch / CHECKPOINT).open("wb") as file:  # given a path, torch hides why a write failed
                    torch.save(state, file)

    def _restore(self, trainer: Trainer, optimiser: torch.optim.Optimizer) -> Progress:
        state = read_checkpoint(Path(self.settings.output) / CHECKPOINT)
        if state["processes"] != self.accelerator.num_processes:
            raise CtlganError(f"cannot resume on another number of processes: the run had {state['processes']}")
        for name, value in dataclasses.asdict(self.settings).items():
            if name not in _MAY_CHANGE_ON_RESUME.split() and value != state["settings"].get(name):
                raise CtlganError(
                    f"cannot resume with {as_flag(name)} {value}: the run had {state['settings'].get(name)}"
                )
        trainer.load_state_dict(state["trainer"])
        optimiser.load_state_dict(state["optimiser"])
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
        return self._progress(state["step"], state["seconds"])


def _check(settings: RunSettings) -> None:
    """Refuse what would fail late, or destroy the user's files."""
    folder = Path(settings.output) if settings.output else None
    if folder:
        finish_saves(folder)
    if settings.resume and not (folder and (folder / CHECKPOINT).exists()):
        raise CtlganError(f"--resume needs an unfinished run, and {settings.output!r} has no {CHECKPOINT}")
    if folder and is_occupied(folder) and not (settings.resume or settings.overwrite):
        way = "--resume or --overwrite" if (folder / CHECKPOINT).exists() else "--overwrite"
        raise CtlganError(f"{folder} is not empty: choose another --output, or pass {way}")
    for name in ("base", "bank", "generator"):
        start = getattr(settings, name, "")
        if (
            start
            and folder
            and Path(start).exists()
            and folder.resolve() in (place := Path(start).resolve(), place.parent)
        ):
            raise CtlganError(f"--output {folder} would overwrite --{name} {start}: choose another")
    if settings.log_with and settings.log_with not in LoggerType.list():
        raise CtlganError(f"--log-with takes one of {', '.join(LoggerType.list())}, not {settings.log_with!r}")
    installed = [str(tracker) for tracker in get_available_trackers()]
    if settings.log_with and not (installed if settings.log_with == "all" else settings.log_with in installed):
        raise CtlganError(f"--log-with {settings.log_with} needs the tracker's package, which is not installed")
    if settings.log_with and not folder:
        raise CtlganError("--log-with needs an --output")


def update_ema(average: nn.Module, model: nn.Module, step: int, decay: float, ramp: int) -> None:
    """Move an exponential moving average of the weights. Its decay rises to `decay`, and is a half at step `ramp`."""
    update = get_ema_multi_avg_fn(min(decay, step / (step + ramp)))
    update(list(average.parameters()), list(model.parameters()), step)


@contextmanager
def _interruption() -> Iterator[threading.Event]:
    """Turn Ctrl-C into a flag, so that a step is never cut in half."""
    pressed = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield pressed
        return
    previous = signal.signal(signal.SIGINT, lambda *_: pressed.set())
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, previous)
