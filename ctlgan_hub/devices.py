"""The choice of device and precision."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch

from ctlgan_hub.errors import CtlganError

_fp32_only = ContextVar("fp32_only", default=False)


def best_device() -> torch.device:
    """CUDA, else MPS, else the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def choose_device(name: str | torch.device | None) -> torch.device:
    """The named device, if this machine has it. With no name, the best."""
    if not name:
        return best_device()
    counts = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    present = [x for kind, count in counts.items() for index in range(count) for x in (kind, f"{kind}:{index}")]
    if str(name) not in present:
        kinds = ", ".join(kind for kind, count in counts.items() if count)
        raise CtlganError(f"there is no device {str(name)!r} here; this machine has {kinds}")
    return torch.device(name)


def gains_from_bf16(device: torch.device) -> bool:
    """Whether the hardware computes bf16 natively. Emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def fast_precision(device: torch.device) -> torch.autocast:
    """Autocast to bf16 where that is faster, and do nothing elsewhere."""
    if gains_from_bf16(device) and not _fp32_only.get():
        return torch.autocast(device.type, torch.bfloat16)
    return torch.autocast("cpu", enabled=False)


@contextmanager
def full_precision() -> Iterator[None]:
    """Within it, `fast_precision` does nothing on any hardware."""
    token = _fp32_only.set(True)
    try:
        yield
    finally:
        _fp32_only.reset(token)


def compute_dtype(like: torch.Tensor) -> torch.dtype:
    """The precision that a convolution would run at on this tensor."""
    kind = like.device.type
    return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else like.dtype
