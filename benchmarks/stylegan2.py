"""StyleGAN2 at paper size beside its public implementations, on the same seeded weights, on the CPU and any GPU.

A step is a discriminator's and a generator's update at batch 4, without R1 or path length. Ours is adaptation's, which
updates both from one batch of drawn pictures; rosinality's draws a batch for each. Peers run in fp32, as published.
"""

import argparse
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any
from unittest import mock

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub import Decoder, Discriminator
from ctlgan_hub.convert.stylegan2 import decoder_from_rosinality, discriminator_from_rosinality
from ctlgan_hub.metrics.base import psnr
from ctlgan_hub.trainers.adaptation.stylegan_adversary import StyleGanAdversary
from ctlgan_hub.trainers.harness import Run
from ctlgan_hub.trainers.settings import RunSettings

WIDTHS = (512, 512, 512, 512, 512, 256, 128, 64, 32)
BATCH = 4
LEAST_PSNR = 40
PRECISIONS = {"bf16": torch.bfloat16, "fp32": None}
ADAM: dict[str, Any] = {"lr": 0.002, "betas": (0.0, 0.99)}

Job = Callable[[], Any]


def checkout(path: str, module: str) -> ModuleType:
    """Rosinality's code compiles CUDA kernels when it is imported, and uses none of them on a CPU."""
    sys.path.insert(0, path)
    with nullcontext() if torch.cuda.is_available() else mock.patch("torch.utils.cpp_extension.load"):
        return import_module(module)


@torch.no_grad()
def as_if_trained(generator: Any) -> Any:
    """Noise and biases that count, and pictures of about a photo's contrast, which a PSNR depends on."""
    for name, parameter in generator.named_parameters():
        if re.search(r"rgb(\.weight|.*\.conv\.weight)$", name):
            parameter.mul_(0.25)
        elif re.search(r"(noise_strength|noise\.weight|(activate|up|conv)\.bias)$", name):
            parameter.normal_(0, 0.1)
    return generator


def generators(size: int, rosinality: ModuleType | None) -> tuple[Decoder, Any]:
    torch.manual_seed(0)
    if rosinality is None:
        ours = Decoder(size, WIDTHS[: size.bit_length() - 2], 512, 8, 0.01, first_rgb=4, shared_noise=True)
        return as_if_trained(ours).eval(), None
    theirs = as_if_trained(rosinality.Generator(size, 512, 8))
    return decoder_from_rosinality(theirs.state_dict()), theirs


def as_nvlabs(decoder: Decoder, noise: list[Tensor], networks: ModuleType) -> Any:
    generator = networks.Generator(512, 0, 512, decoder.config.resolution, 3).eval()
    state, layers = generator.state_dict(), {"up": "conv0", "conv": "conv1", "rgb": "torgb"}
    for name, tensor in decoder.state_dict().items():
        name = re.sub(r"blocks\.(\d)\.(\w+)", lambda x: f"synthesis.b{4 << int(x[1])}.{layers[x[2]]}", name)
        state[name.replace("layers.", "fc").replace("constant", "synthesis.b4.const")].view(-1).copy_(tensor.flatten())
    for stored, ours in zip((x for name, x in state.items() if name.endswith("noise_const")), noise, strict=True):
        stored.copy_(ours[0, 0])
    return generator


def forwards(size: int, device: str, peers: dict[str, ModuleType]) -> tuple[dict[str, Job], Job]:
    """Each peer's forward pass, and ours, from one z and the same noise."""
    ours, theirs = generators(size, peers.get("rosinality"))
    z, noise, jobs = torch.randn(1, 512).to(device), ours.to(device).make_noise(0), {}
    if "NVlabs" in peers:
        jobs["NVlabs"] = partial(as_nvlabs(ours, noise, peers["NVlabs"]).to(device), z, None, noise_mode="const")
    if theirs is not None:
        theirs.to(device)
        jobs["rosinality"] = partial(lambda: theirs([z], noise=noise)[0])
    return dict(jobs), partial(ours, z, noise=noise)


def steps(size: int, device: str, peers: dict[str, ModuleType]) -> tuple[dict[str, Job], Job]:
    """Rosinality's training step, and ours."""
    decoder, generator = generators(size, peers.get("rosinality"))
    real, latents = (
        torch.rand(BATCH, 3, size, size, device=device) * 2 - 1,
        partial(torch.randn, BATCH, 512, device=device),
    )
    jobs: dict[str, Job] = {}
    if generator is None:
        discriminator = Discriminator(size, decoder.config.widths)
    else:
        judge = peers["rosinality"].Discriminator(size)
        discriminator = discriminator_from_rosinality(judge.state_dict())
        optimisers = [torch.optim.Adam(x.to(device).parameters(), **ADAM) for x in (judge, generator)]
        jobs["rosinality"] = partial(alternating_step, generator, judge, optimisers, real, latents)
    adversary = StyleGanAdversary(Run(RunSettings()), discriminator, real, torch.ones_like(real[:, :1]), r1=0)
    optimiser = torch.optim.Adam(
        [*decoder.to(device).parameters(), *adversary.to(device).parameters()], fused=True, **ADAM
    )

    def joint_step() -> None:
        loss = torch.stack(list(adversary.losses(decoder(latents()), whole=True, step=1).values())).sum()
        with torch.autocast(device, enabled=False):
            loss.backward()
            optimiser.step()
            optimiser.zero_grad()

    return jobs, joint_step


def alternating_step(generator: Any, judge: Any, optimisers: list[Any], real: Tensor, latents: Job) -> None:
    for optimiser, trains_judge in zip(optimisers, (True, False), strict=True):
        judge.requires_grad_(trains_judge)
        logits = judge(generator.requires_grad_(not trains_judge)([latents()])[0])
        loss = F.softplus(logits) + F.softplus(-judge(real)) if trains_judge else F.softplus(-logits)
        optimiser.zero_grad()
        loss.mean().backward()
        optimiser.step()


def timed(job: Job, device: str, budget: float, dtype: torch.dtype | None = None) -> tuple[float, int, Any]:
    """The median seconds of the runs that start within `budget`, their count, and a result.

    The first run is a warm-up, unless it is the only one.
    """
    times: list[float] = []
    while not times or sum(times) < budget:
        start = time.perf_counter()
        with torch.autocast(device, dtype, enabled=dtype is not None):
            result = job()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(kept := times[1:] or times), len(kept), result


def compare(task: str, peers: dict[str, Job], ours: Job, device: str, budget: float) -> Iterator[str]:
    """Rows of a Markdown table. Stops the run if bf16 strays too far from fp32."""
    theirs = {name: timed(job, device, budget) for name, job in peers.items()}
    own = {name: timed(ours, device, budget, dtype) for name, dtype in PRECISIONS.items()}
    exact = own["fp32"][2]
    for name, (seconds, runs, picture) in theirs.items():
        agreement = "" if exact is None else f"differs from ours by {(picture - exact).abs().max():.0e}"
        yield f"| {device} | {task} | {name}, fp32 | {seconds:.4g} | {runs} | {agreement} |"
    for name, (seconds, runs, picture) in own.items():
        notes = [f"{peer[0] / seconds:.2f}x {peer_name}" for peer_name, peer in theirs.items()]
        closeness: float = LEAST_PSNR
        if picture is not exact:
            closeness = float(psnr(exact.clamp(-1, 1), picture.clamp(-1, 1)))
            notes.append(f"{closeness:.1f} dB from fp32, at a deviation of {exact.std():.2f}")
        yield f"| {device} | {task} | ours, {name} | {seconds:.4g} | {runs} | {'; '.join(notes)} |"
        if closeness < LEAST_PSNR:
            sys.exit(f"bf16 is under {LEAST_PSNR} dB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nvlabs", help="a checkout of NVlabs/stylegan2-ada-pytorch")
    parser.add_argument("--rosinality", help="a checkout of rosinality/stylegan2-pytorch")
    parser.add_argument("--sizes", type=int, nargs="*", default=[256, 1024], help="of the forward passes")
    parser.add_argument("--step-sizes", type=int, nargs="*", default=[256], help="of the training steps")
    parser.add_argument("--seconds", type=float, default=6, help="to spend on a forward row; ten times that on a step")
    flags = parser.parse_args()
    named = {"NVlabs": (flags.nvlabs, "training.networks"), "rosinality": (flags.rosinality, "model")}
    modules = {name: checkout(*place) for name, place in named.items() if place[0]}
    torch.backends.cudnn.allow_tf32 = False
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads\n")
    print("| device | task | code | seconds | runs | |\n|---|---|---|---|---|---|")
    for kind in ["cpu"] + ["cuda"] * torch.cuda.is_available():
        for side in flags.sizes:
            with torch.no_grad():
                for row in compare(f"{side} px forward", *forwards(side, kind, modules), kind, flags.seconds):
                    print(row, flush=True)
        for side in flags.step_sizes:
            for row in compare(f"{side} px step", *steps(side, kind, modules), kind, 10 * flags.seconds):
                print(row, flush=True)
