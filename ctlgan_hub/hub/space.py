"""Assembling the app into a folder that runs as a Space, and uploading it."""

import shutil
from importlib import metadata
from importlib.resources import files
from pathlib import Path

from huggingface_hub import HfApi, SpaceCardData, SpaceHardware

from ctlgan_hub.hub.cards import LICENCE, TAGS, terms
from ctlgan_hub.hub.pull import hub_errors
from ctlgan_hub.hub.push import check_names, ensure_repo
from ctlgan_hub.pretrained import built_in_styles

PACKAGES = ("ctlgan_hub", "space")
_ZERO_GPU = ["spaces", "torch<2.12"]  # the newest torch that ZeroGPU lists is 2.11
_ENTRY = "from space.studio import launch\n\nlaunch()\n"  # an installed package has no app.py to copy


def assemble_space(folder: Path) -> None:
    """The code, the built-in weights, a card and the requirements. The Space pulls none of our repos."""
    for package in PACKAGES:
        shutil.copytree(str(files(package)), folder / package, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    # A clone on the path also has an .egg-info, which lacks the licence.
    ours = max(metadata.distributions(name="ctlgan-hub"), key=lambda x: bool(x.read_text("licenses/LICENSE")))
    # A Space installs Gradio itself, at the card's sdk_version.
    needs = [line for line in ours.requires or () if "extra ==" not in line and not line.startswith("gradio")]
    texts = {
        "app.py": _ENTRY,
        "requirements.txt": "\n".join([*needs, *_ZERO_GPU, ""]),
        "README.md": _card(ours.metadata["Summary"]),
        "LICENSE": ours.read_text("licenses/LICENSE") or "",
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")


def upload_space(
    folder: Path, repo_id: str, *, private: bool = True, zero_gpu: bool = False, token: str | None = None
) -> str:
    """Upload what `assemble_space` wrote, and give the Space's address. `zero_gpu` is a new Space's hardware."""
    check_names(repo_id)
    api, hardware = HfApi(token=token), SpaceHardware.ZERO_A10G if zero_gpu else None
    with hub_errors(f"push to {repo_id}"):
        url = ensure_repo(api, repo_id, private, "space", space_sdk="gradio", space_hardware=hardware)
        stale = [f"{package}/*" for package in PACKAGES]
        api.upload_folder(repo_id=repo_id, repo_type="space", folder_path=folder, delete_patterns=stale)
    return url


def _card(summary: str) -> str:
    header = SpaceCardData(
        title="ctlgan-hub",
        emoji="🎨",
        short_description=summary,
        sdk="gradio",
        sdk_version=metadata.version("gradio"),
        python_version="3.12",
        app_file="app.py",
        license=LICENCE,
        tags=TAGS,
        hf_oauth=True,
        hf_oauth_scopes=["contribute-repos"],
    )
    credits = [f"{name}: {facts['credit']}" for name, facts in built_in_styles().items()]
    return f"---\n{header.to_yaml()}\n---\n\n# ctlgan-hub\n\n{summary}.\n\n{terms(credits, drawing=True)}\n"
