"""Uploading a model as a new, tagged version of a repo."""

import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

from hf_xet import hash_files
from huggingface_hub import HfApi, RepoFile, get_token
from huggingface_hub.utils import validate_repo_id
from huggingface_hub.utils.sha import git_hash
from PIL import Image

from ctlgan_hub.errors import ModelError
from ctlgan_hub.hub.cards import SAMPLES, Card, model_card
from ctlgan_hub.hub.folders import CARD, CONFIG, FACTS, PARTS, WEIGHTS
from ctlgan_hub.hub.options import refuse_others
from ctlgan_hub.hub.pull import PINNABLE, PINS, hub_errors, pull, split_id
from ctlgan_hub.pictures.read import Source, list_pictures, read_picture

PUSH_OPTIONS = ("tag", "private", "token", "pins", "exemplars", "commit_message", "commit_description")
# What an earlier version may have left, and the new one must not inherit.
_REPLACED = [f"{WEIGHTS}*", CONFIG, FACTS, PINS, SAMPLES, *(f"{folder}/*" for folder in ("exemplars", *PARTS))]


class Pushable(Protocol):
    """What `push` needs of a model, a base or a pipeline. Each has it from `Shareable`."""

    card: ClassVar[Card]

    @property
    def facts(self) -> Mapping[str, Any]: ...

    def card_picture(self) -> Image.Image | None: ...

    def write(self, folder: Path, half: bool) -> None: ...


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


def check_push(repo_id: str, tag: str | None = None, private: bool = True) -> None:
    """Ask the Hub now about all that would stop a push of new weights later. Nothing is made or uploaded."""
    check_names(repo_id, tag)
    if not get_token():
        raise ModelError(f"cannot push to {repo_id} without a token: run `hf auth login`, or set HF_TOKEN")
    api, owner = HfApi(), repo_id.partition("/")[0]
    with hub_errors(f"push to {repo_id}"):
        user = api.whoami()
        if user.get("auth", {}).get("accessToken", {}).get("role") == "read":
            raise ModelError(f"cannot push to {repo_id} with a read-only token: log in with one that can write")
        if api.repo_exists(repo_id):
            api.auth_check(repo_id, write=True)
            _check_visibility(api, repo_id, private)
            _check_free(repo_id, tag, _tags(api, repo_id))
        elif owner.lower() not in {account["name"].lower() for account in (user, *user.get("orgs", ()))}:
            raise ModelError(f"cannot push to {repo_id}: the token is {user['name']}'s, who is not in {owner}")


def _check_visibility(api: HfApi, repo_id: str, private: bool, repo_type: str | None = None) -> None:
    if private and not api.repo_info(repo_id, repo_type=repo_type).private:
        raise ModelError(f"{repo_id} is public: choose another name, or push it as public")


def _check_free(repo_id: str, tag: str | None, taken: list[str]) -> None:
    if tag in taken:
        raise ModelError(f"{repo_id} already has a version {tag}; the next is {next_tag(taken)}")


def _tags(api: HfApi, repo_id: str) -> list[str]:
    return [ref.name for ref in api.list_repo_refs(repo_id).tags]


def ensure_repo(api: HfApi, repo_id: str, private: bool, repo_type: str | None = None, **options: Any) -> str:
    """Make a repo if there is none, and give its address. What is meant to be private never goes to a public one."""
    repo = api.create_repo(repo_id, private=private, repo_type=repo_type, exist_ok=True, **options)
    _check_visibility(api, repo_id, private, repo_type)
    return str(repo)


def push(
    model: Pushable,
    repo_id: str,
    *,
    tag: str | None = None,
    private: bool | None = True,
    token: str | None = None,
    pins: Mapping[str, str] | None = None,
    exemplars: Sequence[Source] = (),
    half: bool = False,
    commit_message: str | None = None,
    commit_description: str | None = None,
    **others: Any,
) -> Version:
    """Upload the weights and a card, and tag them. If the repo already holds just that, give the version that does.

    Args:
        model: Any model, a base or a pipeline.
        repo_id: `org/name`. It is made if it does not exist.
        tag: The version's name; by default `v1`, then `v2` and so on. A tag is never moved.
        private: A new repo's visibility. An existing one keeps its own, and a public one needs `private=False`.
        token: By default, the one from `hf auth login`.
        pins: Hub ids for the `encoder`, `bank` or `generator`, which is then not copied into this repo.
        exemplars: Artworks to upload beside the weights, without their names or metadata.
        half: Store the weights as fp16.
        commit_message: By default, "Add version v1".
        commit_description: The commit's longer text.
    """
    refuse_others(others)
    check_names(repo_id, tag)
    api, private = HfApi(token=token), private is None or private
    with tempfile.TemporaryDirectory() as scratch, hub_errors(f"push to {repo_id}"):
        folder = Path(scratch)
        pinned = {part: _pin(api, model, part, hub_id, private) for part, hub_id in (pins or {}).items()}
        _write(model, folder, half, pinned, exemplars)
        url = ensure_repo(api, repo_id, private)
        taken = _tags(api, repo_id)
        if (last := tag or f"v{_last_number(taken)}") in taken:
            _write_card(model, folder, repo_id, last, pinned)
            if _is_up_to_date(api, repo_id, tag, folder):
                return Version(repo_id, last, str(api.repo_info(repo_id, revision=last).sha), url)
        _check_free(repo_id, tag, taken)
        tag = tag or next_tag(taken)
        _write_card(model, folder, repo_id, tag, pinned)
        commit = api.upload_folder(
            repo_id=repo_id,
            folder_path=folder,
            commit_message=commit_message or f"Add version {tag}",
            commit_description=commit_description,
            delete_patterns=_REPLACED,
        )
        api.create_tag(repo_id, tag=tag, revision=commit.oid)
    return Version(repo_id, tag, commit.oid, url)


def _is_up_to_date(api: HfApi, repo_id: str, revision: str | None, folder: Path) -> bool:
    """Whether uploading `folder` would change nothing but the samples, whose pixels vary with the machine."""
    ours = {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}
    tree = api.list_repo_tree(repo_id, revision=revision, recursive=True)
    theirs = {x.path: x for x in tree if isinstance(x, RepoFile)}
    touched = {name for name in theirs if name in ours or any(fnmatch(name, pattern) for pattern in _REPLACED)}
    return touched == ours and all(_same(folder / name, theirs[name]) for name in ours - {SAMPLES})


def _same(ours: Path, theirs: RepoFile) -> bool:
    """The Hub lists a large file by its SHA-256, its Xet hash or both, and a small one by git's hash."""
    if theirs.lfs:
        return hashlib.sha256(ours.read_bytes()).hexdigest() == theirs.lfs.sha256
    if theirs.xet_hash:
        return hash_files([str(ours)])[0].hash == theirs.xet_hash
    return git_hash(ours.read_bytes()) == theirs.blob_id


def _write_card(model: Pushable, folder: Path, repo_id: str, tag: str, pins: dict[str, str]) -> None:
    card = model_card(type(model).__name__, model.card, model.facts, repo_id, tag, pins, (folder / SAMPLES).exists())
    (folder / CARD).write_text(card, encoding="utf-8")


def _pin(api: HfApi, model: Pushable, part: str, hub_id: str, private: bool) -> str:
    """`hub_id` at its commit, once it is known to hold this model's own part."""
    ours = getattr(model, part, None) if part in PINNABLE else None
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
    model.write(folder, half)
    for name in pins:
        shutil.rmtree(folder / name)
    if pins:
        (folder / PINS).write_text(json.dumps(pins, indent=2))
    if picture := model.card_picture():
        picture.save(folder / SAMPLES, quality=90)
    for number, exemplar in enumerate(list_pictures(exemplars), 1):
        (folder / "exemplars").mkdir(exist_ok=True)
        read_picture(exemplar).save(folder / "exemplars" / f"{number}.jpg", quality=95)
