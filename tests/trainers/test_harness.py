"""The loop that every trainer runs in."""

import os
import signal

import pytest
import torch

from ctlgan_hub import CtlganError
from ctlgan_hub.hub.folders import staged
from ctlgan_hub.trainers.harness import Run, weighted
from ctlgan_hub.trainers.settings import RunSettings
from tests.support.training import Bowl, fit


def test_ctrl_c_saves_and_resume_is_exact(tmp_path):
    stopped, _ = fit(tmp_path / "a", lambda now: os.kill(os.getpid(), signal.SIGINT) if now.step == 3 else None)
    assert stopped.step == 4
    with pytest.raises(CtlganError, match="cannot resume with --seed 1"):
        fit(tmp_path / "a", resume=True, seed=1)
    assert fit(tmp_path / "a", resume=True)[1] == fit(tmp_path / "b")[1] != fit(tmp_path / "c", seed=1)[1]


def test_a_non_finite_loss_stops_with_the_last_good_checkpoint(tmp_path):
    with pytest.raises(CtlganError, match="bowl loss is nan at step 6"):
        fit(tmp_path / "a", fail_at=5, save_every=0)
    assert fit(tmp_path / "a", resume=True)[1] == fit(tmp_path / "b")[1]


def test_a_time_budget_ends_the_run_and_a_tracker_logs_it(tmp_path):
    progress, _ = fit(tmp_path, steps=10**9, seconds=0.05, log_with="tensorboard")
    assert progress.done == 1 and progress.step < 10**9
    assert b"bowl" in next(tmp_path.glob("logs/events*")).read_bytes()


def test_a_failed_save_leaves_the_old_files(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError, match="disk full"), staged(tmp_path) as scratch:
        (scratch / "a").write_text("new")
        raise OSError("disk full")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


def test_accumulation_averages_the_gradients_of_different_batches():
    run, seen = Run(RunSettings(steps=1, accumulate=3, progress=False)), []

    class Slope(Bowl):
        def losses(self, progress):
            seen.append(torch.randn(3))
            return {"slope": (self.x * seen[-1]).sum()}

    trainer, gradients = Slope(), []
    trainer.x.register_post_accumulate_grad_hook(lambda x: gradients.append(x.grad.clone()))
    run.fit(trainer)
    assert len(seen) == 3 and not seen[0].equal(seen[1])
    torch.testing.assert_close(gradients[-1], torch.stack(seen).mean(0))


def test_a_gradient_taken_under_loss_scaling_is_true_and_differentiable():
    run, x = Run(RunSettings()), torch.tensor([1.0, 2.0], requires_grad=True)
    run.scaler = torch.GradScaler("cpu", 64.0)
    gradient = run.gradient(x.pow(3).sum(), x)
    assert gradient.tolist() == [3, 12]
    assert torch.autograd.grad(gradient.sum(), x)[0].tolist() == [6, 12]


def test_a_row_of_weight_zero_is_not_computed():
    terms = weighted(a=(2, torch.tensor(3.0)), b=(0.5, lambda: torch.tensor(8.0)), c=(0, pytest.fail))
    assert terms == {"a": 6, "b": 4}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"log_with": "wandb"}, "--log-with wandb needs the tracker's package"),
        ({"log_with": "paper"}, "--log-with takes one of"),
        ({"log_with": "tensorboard", "output": ""}, "--log-with needs an --output"),
        ({"device": "cuda:99"}, "no device 'cuda:99'"),
    ],
)
def test_what_cannot_be_honoured_is_refused_before_anything_is_written(tmp_path, monkeypatch, settings, message):
    monkeypatch.setattr("ctlgan_hub.trainers.harness.get_available_trackers", lambda: ["tensorboard"])
    with pytest.raises(CtlganError, match=message):
        fit(tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


def test_the_named_device_is_used_whatever_accelerate_chose(tmp_path, monkeypatch):
    monkeypatch.setattr("accelerate.Accelerator.device", torch.device("meta"))
    assert (Run(RunSettings()).device.type, Run(RunSettings(device="cpu")).device.type) == ("meta", "cpu")


def test_a_run_resumes_on_another_device(tmp_path):
    fit(tmp_path, lambda now: True)
    assert fit(tmp_path, resume=True, device="cpu")[0].done == 1
