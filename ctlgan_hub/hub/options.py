"""The standard arguments of diffusers and huggingface_hub that have only one right value here."""

from collections.abc import Collection, Mapping
from typing import Any

from ctlgan_hub.errors import CtlganError

# The names, the values that ask for what happens anyway, as text, and why no other is taken. None always passes.
_SETTLED = (
    (
        "dtype torch_dtype",
        "torch.float32 float32",
        "weights open in float32, and painting switches to bfloat16 by itself where that is faster",
    ),
    ("safe_serialization use_safetensors", "True", "weights are only ever stored as safetensors"),
    ("variant max_shard_size use_flashpack", "False", "there is one layout of weights; half=True stores it in float16"),
    ("device_map max_memory offload_folder offload_state_dict", "False", "a model is on one device: call .to(device)"),
    ("trust_remote_code custom_pipeline", "False", "no code is ever taken from a repo"),
    ("create_pr branch", "False main", "each push is a tagged version on the main branch"),
    ("low_cpu_mem_usage disable_mmap", "True False", "it is True or False"),  # they change no result
)


def refuse_others(options: Mapping[str, Any], honoured: Collection[str] = ()) -> None:
    """Raise for an option that is not `honoured`, unless it asks for what happens anyway."""
    settled = {name: (values.split(), why) for names, values, why in _SETTLED for name in names.split()}
    for name, value in options.items():
        if name in honoured:
            continue
        if name not in settled:
            raise CtlganError(f"{name}= is not an option here")
        values, why = settled[name]
        if value is not None and str(value) not in values:
            raise CtlganError(f"{name}={value!r} is not supported: {why}")
