"""From a folder, a zip file or a Hub id to a folder of JSON and safetensors files."""

import json
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from huggingface_hub import cached_assets_path, snapshot_download
from huggingface_hub.errors import (
    DryRunError,
    GatedRepoError,
    HfHubHTTPError,
    OfflineModeIsEnabled,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)
from huggingface_hub.utils import httpx

from ctlgan_hub.errors import CtlganError, ModelError, naming_a_full_disk
from ctlgan_hub.hub.folders import finish_saves, staged
from ctlgan_hub.hub.options import refuse_others

PINS = "pins.json"  # names the subfolders that are other repos, each at one commit
PINNABLE = ("encoder", "bank", "generator")
SUFFIXES = (".json", ".safetensors")
LARGEST_JSON = 2**20
LARGEST_ZIP = 2**30  # unpacked
_DEEPEST_PIN = 2  # a drawing model pins its generator, which pins an encoder
_DOWNLOAD_OPTIONS = ("token", "cache_dir", "local_files_only", "force_download")
_PULL_OPTIONS = ("revision", "most_bytes", *_DOWNLOAD_OPTIONS)
OPEN_OPTIONS = ("subfolder", *_PULL_OPTIONS)
_HUB_ID = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w.-]*))?", re.ASCII)


def split_id(hub_id: str) -> tuple[str, str | None]:
    """The repo and the revision of `org/name` or `org/name@v1`."""
    match = _HUB_ID.fullmatch(hub_id)
    if not match or ".." in hub_id:
        raise ModelError(f"{hub_id!r} is not a Hub id, such as org/ctlgan-sketch or org/ctlgan-sketch@v1")
    return match[1], match[2]


def read_json(file: Path) -> dict[str, Any]:
    """A JSON object, from a file that nobody has vouched for."""
    try:
        if file.stat().st_size > LARGEST_JSON:
            raise ValueError("it is too large")
        if not isinstance(value := json.loads(file.read_text(encoding="utf-8")), dict):
            raise ValueError("it is not a JSON object")
    except (OSError, ValueError, RecursionError) as error:
        raise ModelError(f"cannot read {file.name}: {getattr(error, 'strerror', None) or error}") from error
    return value


@contextmanager
def hub_errors(action: str) -> Iterator[None]:
    """Turn whatever the Hub's client raises into one line."""
    try:
        yield
    except CtlganError:
        raise
    except (OSError, ValueError, RuntimeError, httpx.HTTPError) as raised:
        error = (raised.__cause__ if isinstance(raised, DryRunError) else None) or raised
        said = getattr(error, "server_message", None)
        cause = " ".join((said or str(error) or type(error).__name__).split())[:300]
        if isinstance(error, RevisionNotFoundError):
            cause = "it has no such revision"
        elif isinstance(error, GatedRepoError):  # which is a RepositoryNotFoundError too
            cause = "it is gated; ask for access on its page, and use a token of that account"
        elif isinstance(error, RepositoryNotFoundError):
            cause = "there is no such repo, or it is private and needs a token that can reach it"
        elif isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403):
            cause = f"the Hub refused ({cause}); use a token with access to it"
        elif any(isinstance(x, httpx.TransportError) for x in (error, error.__cause__)):
            cause = "the Hub cannot be reached; check the network"
        elif any(isinstance(x, OfflineModeIsEnabled) for x in (error, error.__cause__)):
            cause = "that needs the network, and HF_HUB_OFFLINE is set"
        raise ModelError(f"cannot {action}: {cause}") from raised


def pull(hub_id: str, *, most_bytes: int | None = None, _depth: int = 0, **options: Any) -> Path:
    """Download a repo's JSON and safetensors files, and those of the repos that it pins. Never reads a local path.

    Takes the Hub's `revision`, `token`, `cache_dir`, `local_files_only` and `force_download`. `most_bytes` refuses
    a larger repo before downloading it.
    """
    refuse_others(options, _PULL_OPTIONS)
    repo_id, revision = split_id(hub_id)
    access = {name: options[name] for name in _DOWNLOAD_OPTIONS if options.get(name) is not None}
    wanted = {"revision": revision or options.get("revision"), "allow_patterns": [f"*{x}" for x in SUFFIXES], **access}
    with hub_errors(f"pull {hub_id}"):
        if most_bytes:
            size, wanted["local_files_only"] = _repo_size(repo_id, wanted)
            if size > most_bytes:
                raise ModelError(f"{hub_id} is over the limit of {most_bytes // 10**6} MB")
        snapshot = Path(str(snapshot_download(repo_id, **wanted)))
    if not (snapshot / PINS).exists():
        return snapshot
    pins = read_json(snapshot / PINS)
    if _depth >= _DEEPEST_PIN or not all(part in PINNABLE and isinstance(pin, str) for part, pin in pins.items()):
        raise ModelError(f"{hub_id} has a damaged {PINS}")
    parts = {part: pull(pin, most_bytes=most_bytes, _depth=_depth + 1, **access) for part, pin in pins.items()}
    assets = Path(access["cache_dir"], ".assets") if "cache_dir" in access else None
    folder = cached_assets_path("ctlgan-hub", repo_id, snapshot.name, assets_dir=assets)
    with staged(folder) as scratch:
        for part, source in {"": snapshot, **parts}.items():
            shutil.copytree(source, scratch / part, copy_function=_link, dirs_exist_ok=True)
    return folder


def _repo_size(repo_id: str, wanted: dict[str, Any]) -> tuple[int, bool]:
    """A repo's size in bytes, and whether it is that of the cached copy, because the Hub could not be asked."""
    try:
        return sum(x.file_size or 0 for x in snapshot_download(repo_id, dry_run=True, **wanted)), False
    except DryRunError:
        with suppress(OSError):
            offline: dict[str, Any] = wanted | {"local_files_only": True}
            cached = Path(str(snapshot_download(repo_id, **offline)))
            return sum(x.stat().st_size for x in cached.rglob("*") if x.suffix in SUFFIXES), True
        raise


def _link(source: str, target: str) -> None:
    Path(target).unlink(missing_ok=True)
    try:
        os.link(Path(source).resolve(), target)
    except OSError:
        shutil.copyfile(source, target)


def locate(source: str | os.PathLike[str], **options: Any) -> Path:
    """A local folder as it is, or a Hub repo in the cache."""
    finish_saves(source)
    if Path(source).is_dir():
        return Path(source)
    if not isinstance(source, str) or not _HUB_ID.fullmatch(source):
        raise ModelError(f"{source} is not a folder or a Hub id")
    return pull(source, **options)


@contextmanager
def opened(source: str | os.PathLike[str], kind: str, subfolder: str | None = None, **options: Any) -> Iterator[Path]:
    """What `locate` gives, or a zip file unpacked, for a block that reads a `kind` of model from it."""
    refuse_others(options, OPEN_OPTIONS)
    is_file = Path(source).is_file()
    with (
        _unpacked(Path(source), options.get("most_bytes")) if is_file else nullcontext(locate(source, **options)) as top
    ):
        try:
            yield top / (subfolder or "")
        except ModelError as error:
            raise ModelError(f"cannot open {Path(source, subfolder or '')} as a {kind}: {error}") from error


@contextmanager
def _unpacked(source: Path, most_bytes: int | None) -> Iterator[Path]:
    name, most = source.name, most_bytes or LARGEST_ZIP
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with naming_a_full_disk(tempfile.gettempdir()), zipfile.ZipFile(source) as archive:
                members = [x for x in archive.infolist() if x.filename.endswith(SUFFIXES)]
                members = [x for x in members if not x.filename.startswith("__MACOSX/")]
                if len(members) > 200 or sum(x.file_size for x in members) > most:
                    raise ModelError(f"{name} unpacks to more than {most // 10**6} MB or 200 files")
                archive.extractall(scratch, members)
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
            raise ModelError(f"{name} is damaged, or is not a style's zip file") from error
        folder = Path(scratch)
        while len(inside := list(folder.iterdir())) == 1 and inside[0].is_dir():  # the folder itself was zipped
            folder = inside[0]
        yield folder
