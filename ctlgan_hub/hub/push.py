"""Uploading a model as a new, tagged version of a repo."""

import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import HfApi, RepoFile
from huggingface_hub.utils import validate_repo_id
from huggingface_hub.utils.sha import git_hash

from ctlgan_hub.errors import ModelError
from ctlgan_hub.hub.cards import SAMPLES, model_card
from ctlgan_hub.hub.facts import FACTS
from ctlgan_hub.hub.pull import PARTS, PINS, hub_errors, pull, split_id
from ctlgan_hub.hub.samples import sample_grid
from ctlgan_hub.models.hub import WEIGHTS, HubModel
from ctlgan_hub.pictures.read import Source, list_pictures, read_picture
from ctlgan_hub.pipelines.drawing import DrawingPipeline
from ctlgan_hub.styles.base import FOLDERS, Base

# What an earlier version may have left, and the new one must not inherit.
_REPLACED = [f"{WEIGHTS}*", HubModel.config_name, FACTS, PINS, SAMPLES]
_REPLACED += [f"{folder}/*" for folder in sorted({"exemplars", "source", *PARTS, *FOLDERS})]

Pushable = HubModel | Base | DrawingPipeline


class Version(NamedTuple):
    """One push. As a string, it is an id that `from_pretrained` and `--style` take."""

    repo_id: str
    tag: str
    commit: str
    url: str

    def __str__(self) -> str:
        return f"{self.repo_id}@{self.tag}"


def next_tag(tags: Iterable[str]) -> str:
    """`v1`, or one more than the highest such tag."""
    return f"v{_last_number(tags) + 1}"


def _last_number(tags: Iterable[str]) -> int:
    return max((int(tag[1:]) for tag in tags if re.fullmatch("v[0-9]+", tag)), default=0)


def check_names(repo_id: str, tag: str | None = None) -> None:
    """Refuse, without the network, an id or a tag that no push could use."""
    name, revision = split_id(repo_id)
    if revision:
        raise ModelError(f"push to {name}, without @{revision}; --tag (tag=) names a model's version")
    if tag is not None:
        split_id(f"{repo_id}@{tag}")
    with hub_errors(f"push to {repo_id}"):
        validate_repo_id(repo_id)


def ensure_repo(api: HfApi, repo_id: str, private: bool, repo_type: str | None = None, **options: Any) -> str:
    """Make a repo if there is none, and give its address. What is meant to be private never goes to a public one."""
    repo = api.create_repo(repo_id, private=private, repo_type=repo_type, exist_ok=True, **options)
    if private and not api.repo_info(repo_id, repo_type=repo_type).private:
        raise ModelError(f"{repo_id} is public: choose another name, or push it as public")
    return str(repo)


def push(
    model: Pushable,
    repo_id: str,
    *,
    tag: str | None = None,
    private: bool = True,
    token: str | None = None,
    pins: Mapping[str, str] | None = None,
    exemplars: Sequence[Source] = (),
    half: bool = False,
) -> Version:
    """Upload the weights and a card, and tag them. If the repo already holds just that, give the version that does.

    Args:
        model: Any model, a base or a drawing pipeline.
        repo_id: `org/name`. It is made if it does not exist.
        tag: The version's name; by default `v1`, then `v2` and so on. A tag is never moved.
        private: A new repo's visibility. An existing one keeps its own, and a public one needs `private=False`.
        token: By default, the one from `hf auth login`.
        pins: Hub ids for the `encoder`, `bank` or `generator`, which is then not copied into this repo.
        exemplars: Artworks to upload beside the weights, without their names or metadata.
        half: Store the weights as fp16.
    """
    check_names(repo_id, tag)
    api = HfApi(token=token)
    with tempfile.TemporaryDirectory() as scratch, hub_errors(f"push to {repo_id}"):
        folder = Path(scratch)
        pinned = {part: _pin(api, model, part, hub_id, private) for part, hub_id in (pins or {}).items()}
        _write(model, folder, half, pinned, exemplars)
        url = ensure_repo(api, repo_id, private)
        taken = [ref.name for ref in api.list_repo_refs(repo_id).tags]
        if (last := tag or f"v{_last_number(taken)}") in taken:
            _write_card(model, folder, repo_id, last, pinned)
            if _holds(api, repo_id, tag, folder):
                return Version(repo_id, last, str(api.repo_info(repo_id, revision=last).sha), url)
        if tag in taken:
            raise ModelError(f"{repo_id} already has a version {tag}; the next is {next_tag(taken)}")
        tag = tag or next_tag(taken)
        _write_card(model, folder, repo_id, tag, pinned)
        commit = api.upload_folder(
            repo_id=repo_id, folder_path=folder, commit_message=f"Add version {tag}", delete_patterns=_REPLACED
        )
        api.create_tag(repo_id, tag=tag, revision=commit.oid)
    return Version(repo_id, tag, commit.oid, url)


def _holds(api: HfApi, repo_id: str, revision: str | None, folder: Path) -> bool:
    """Whether uploading `folder` would change nothing but the samples, whose pixels vary with the machine."""
    ours = {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}
    tree = api.list_repo_tree(repo_id, revision=revision, recursive=True)
    theirs = {x.path: x for x in tree if isinstance(x, RepoFile)}

    def same(name: str) -> bool:
        data, file = (folder / name).read_bytes(), theirs[name]
        return hashlib.sha256(data).hexdigest() == file.lfs.sha256 if file.lfs else git_hash(data) == file.blob_id

    touched = {name for name in theirs if name in ours or any(fnmatch(name, pattern) for pattern in _REPLACED)}
    return touched == ours and all(map(same, ours - {SAMPLES}))


def _write_card(model: Pushable, folder: Path, repo_id: str, tag: str, pins: dict[str, str]) -> None:
    facts = model.generator.facts if isinstance(model, DrawingPipeline) else model.facts
    card = model_card(type(model).__name__, facts, repo_id, tag, pins, (folder / SAMPLES).exists())
    (folder / "README.md").write_text(card, encoding="utf-8")


def _pin(api: HfApi, model: Pushable, part: str, hub_id: str, private: bool) -> str:
    """`hub_id` at its commit, once it is known to hold this model's own part."""
    ours = getattr(model, part, None) if part in PARTS else None
    if ours is None:
        raise ModelError(f"this {type(model).__name__} has no {part} to pin")
    repo_id, revision = split_id(hub_id)
    with hub_errors(f"pin {hub_id}"):
        info = api.repo_info(repo_id, revision=revision)
    if info.private and not private:
        raise ModelError(f"{repo_id} is private, so a public repo cannot pin it")
    pin = f"{repo_id}@{info.sha}"
    theirs = type(ours).from_pretrained(pull(pin, token=api.token)).fingerprint()
    if theirs != ours.fingerprint():
        raise ModelError(f"the model needs {part} {ours.fingerprint()}, and {hub_id} holds {part} {theirs}")
    return pin


def _write(model: Pushable, folder: Path, half: bool, pins: dict[str, str], exemplars: Sequence[Source]) -> None:
    parts = {"": model} if isinstance(model, HubModel) else model.components
    for name, part in parts.items():
        part.save_pretrained(folder / name, half=half)
    for name in pins:
        shutil.rmtree(folder / name)
    if pins:
        (folder / PINS).write_text(json.dumps(pins, indent=2))
    if grid := sample_grid(model.decoder if isinstance(model, Base) else model):
        grid.save(folder / SAMPLES, quality=90)
    for number, exemplar in enumerate(list_pictures(exemplars), 1):
        (folder / "exemplars").mkdir(exist_ok=True)
        read_picture(exemplar).save(folder / "exemplars" / f"{number}.jpg", quality=95)
