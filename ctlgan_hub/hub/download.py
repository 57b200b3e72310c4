"""Downloading only the tensors that are needed from another project's weights."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from huggingface_hub import cached_assets_path, constants, hf_hub_download, hf_hub_url, try_to_load_from_cache
from huggingface_hub.utils import WeakFileLock, build_hf_headers, get_session, hf_raise_for_status, tqdm

from ctlgan_hub.files import staged_file

FILE = "model.safetensors"
_STEP = 2**20  # bytes


def download_tensors(repo_id: str, prefix: str = "") -> Path:
    """A safetensors file in the cache that holds at least those of a repo's tensors whose names start with `prefix`."""
    if isinstance(whole := try_to_load_from_cache(repo_id, FILE), str):
        return Path(whole)
    if not prefix:
        return Path(hf_hub_download(repo_id, FILE))
    file = cached_assets_path("ctlgan-hub", repo_id, "tensors") / f"{prefix}{FILE}"
    if not file.exists():
        with WeakFileLock(file.with_suffix(".lock")):  # the processes of one run download it once between them
            if not file.exists():
                _download_start(repo_id, prefix, file)
    return file


def _download_start(repo_id: str, prefix: str, file: Path) -> None:
    """Safetensors is a length, a JSON header and the tensors' bytes. Stop after the last tensor that is wanted."""
    url, timeout = hf_hub_url(repo_id, FILE), constants.HF_HUB_DOWNLOAD_TIMEOUT
    with get_session().stream("GET", url, headers=build_hf_headers(), timeout=timeout) as response:
        hf_raise_for_status(response)
        stream = _Stream(response.iter_bytes())
        tensors: dict[str, Any] = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
        ends = {name: tensor["data_offsets"][1] for name, tensor in tensors.items() if name != "__metadata__"}
        size = max((end for name, end in ends.items() if name.startswith(prefix)), default=0)
        header = json.dumps({name: tensors[name] for name, end in ends.items() if end <= size}).encode()
        header += b" " * (-len(header) % 8)  # which aligns the tensors
        bar = tqdm(desc=repo_id, total=size, unit="B", unit_scale=True)
        with bar, staged_file(file) as scratch, scratch.open("wb") as output:
            output.write(len(header).to_bytes(8, "little") + header)
            for start in range(0, size, _STEP):
                bar.update(output.write(stream.read(min(_STEP, size - start))))


class _Stream:
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.chunks, self.unread = chunks, bytearray()

    def read(self, count: int) -> bytearray:
        """Exactly so many bytes."""
        while len(self.unread) < count:
            if (chunk := next(self.chunks, None)) is None:
                raise OSError(f"its {FILE} is cut short")
            self.unread += chunk
        data, self.unread = self.unread[:count], self.unread[count:]
        return data
