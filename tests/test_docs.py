"""Every command and snippet of the README and docs/ runs, in its page's order, on stand-in inputs and tiny settings."""

import argparse
import glob
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from string import Template
from urllib.request import urlopen

import pytest
from accelerate.commands.launch import launch_command_parser
from torch import nn

from ctlgan_hub import Inversion
from ctlgan_hub.cli import main
from ctlgan_hub.styles import load as styles
from ctlgan_hub.trainers.harness import Run
from space.studio import launch
from tests.support import ROOT
from tests.support.doc_inputs import public_repos, write_models, write_pictures
from tests.support.hub_server import hub  # noqa: F401

PAGES = ["README.md", "CONTRIBUTING.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)

# How each command that is not run starts. Of this project's own scripts, the flags are still parsed.
NOT_RUN = {
    "pip install": "it needs a package index",
    "pytest": "it is what runs this",
    "hf auth login": "it needs the real Hub",
    "hf download": "it needs the real Hub; a stand-in for the file is in place",
    "mediapipe/bin/python": "it needs an environment of its own; stand-ins for its labels are in place",
    "python training/fit_average_face.py": "it needs a hundred different faces",
    "python convert_weight.py": "it is in rosinality's checkout",
    "python benchmarks/": "it needs the peers' checkouts; one row of speed.py has a test below",
}
TINY_FLAGS = {
    "adapt": "--batch 1",
    "train_base": "--batch 2 --workers 0",
    "train_encoder": "--batch 1 --workers 0",
    "train_style_bank": "--batch 3 --bank-size 2",
    "train_drawing": "--batch 1",
    "train_pen": "--batch 2",
    "train_parser": "--batch 2",
    "train_landmarks": "--batch 2 --copies 1",
}
# What the docs say that a command leaves in its output folder.
LEAVES = {
    "adapt": "config.json README.md run.json samples.jpg",
    "convert": "decoder",
    "sample": "seed0000.png",
    "space": "app.py README.md requirements.txt",
    "evaluate": "figures.json sheet.jpg",
    "train_base": "encoder decoder run.json samples.jpg",
    "train_encoder": "encoder decoder run.json samples.jpg",
    "train_drawing": "generator run.json samples.jpg",
}
APP_ADDRESS = "http://127.0.0.1:7860"


def blocks(page):
    return FENCE.findall((ROOT / page).read_text(encoding="utf-8"))


def commands(block):
    """Each command's words, and its line's comment. `&&`, continued lines and variables work as in a shell."""
    variables = {}
    for line in block.replace("\\\n", " ").splitlines():
        code, _, comment = Template(line).substitute(variables).partition("# ")
        for words in filter(None, map(shlex.split, code.split("&&"))):
            if assignment := re.fullmatch(r"(\w+)=(.*)", words[0]):
                variables[assignment[1]] = assignment[2]
            else:
                yield words, comment


def all_commands(page):
    return [words for language, block in blocks(page) if language == "sh" for words, _ in commands(block)]


def outputs(words, flags=("-o", "--output", "--folder")):
    return [value for flag, value in pairwise(words) if flag in flags]


@contextmanager
def writing(paths):
    """Each path is a file, or holds one, that is written within."""

    def times(path):
        return {(x, x.stat().st_mtime_ns) for x in (Path(path), *Path(path).rglob("*")) if x.is_file()}

    before = {path: times(path) for path in paths}
    yield
    assert not [path for path in paths if times(path) <= before[path]], "not written"


@contextmanager
def serving(*arguments, **options):
    page = launch(*arguments, block=False, **options)
    try:
        yield page.local_url
    finally:
        page.close()


def open_app(*arguments, **options):
    with serving(*arguments, **options) as address, urlopen(address) as reply:
        assert b"Portrait studio" in reply.read()


def run_script(script, flags, only_parse=False):
    class Parsed(Exception):
        pass

    def parse_and_stop(parser):
        assert not parser.parse_known_args()[1], "unknown flags"
        raise Parsed

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Parsed) if only_parse else nullcontext():
        patch.syspath_prepend((ROOT / script).parent)
        patch.setattr(sys, "argv", [script, *flags])
        if only_parse:
            patch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
        runpy.run_path(str(ROOT / script), run_name="__main__")


def run_command(words, comment, capsys):
    if " ".join(words).startswith(tuple(NOT_RUN)):
        if words[0] == "python" and "/" in words[1]:
            run_script(words[1], words[2:], only_parse=True)
        return
    if words[:2] == ["accelerate", "launch"]:  # the launcher's own flags are parsed, and then one CPU process runs
        launched = launch_command_parser().parse_args(words[2:])
        words = ["python", launched.training_script, *launched.training_script_args]
    program, name, *flags = (x for word in words for x in (sorted(glob.glob(word)) if "*" in word else [word]))  # noqa: PTH207
    assert program in ("ctlgan", "python"), "a command that cannot run here belongs in NOT_RUN"
    kind = Path(name).stem
    flags += TINY_FLAGS.get(kind, "").split()
    promised = [*outputs(words), *outputs(words, ["--plot"]), *re.findall(r"[\w/-]+\.(?:png|svg)", comment)]
    promised += [Path(folder, x) for folder in outputs(words) for x in LEAVES.get(kind, "").split()]
    capsys.readouterr()
    with writing(["ctlgan_hub/pretrained"] if kind == "ship" else promised):
        main([name, *flags]) if program == "ctlgan" else run_script(name, flags)
    if comment.startswith("prints "):
        assert comment.removeprefix("prints ") in capsys.readouterr().out.splitlines()


def run_snippet(code, page, names):
    with serving() if APP_ADDRESS in code else nullcontext("") as address:
        for told, tiny in {APP_ADDRESS: address, "hf_...": "hf_you", "sleep(30)": "sleep(1)"}.items():
            code = code.replace(told, tiny)
        with writing(re.findall(r'(?:\.save\w*\(|adapt\(\[.*?\], )"([^"]+)"', code)):
            exec(compile(code, f"<a snippet of {page}>", "exec"), names)


@pytest.fixture(scope="module")
def stock(tmp_path_factory, astronaut, hopper, faces_folder, arcface_file):
    folder = tmp_path_factory.mktemp("stock")
    write_pictures(folder, astronaut, hopper, faces_folder)
    write_models(folder, arcface_file)
    return folder


@pytest.fixture
def scratch(page, stock, hub, vgg_file, tmp_path, monkeypatch):  # noqa: F811
    """A working folder with everything but what the page makes itself, and a Hub that `org` is logged in to."""
    made = {path for words in all_commands(page) for path in outputs(words)}
    monkeypatch.chdir(folder := shutil.copytree(stock, tmp_path / "work", ignore=shutil.ignore_patterns(*made)))
    hub.repos |= public_repos(stock, vgg_file)
    monkeypatch.setenv("HF_TOKEN", "hf_org")
    # ship.py writes into the package, so a copy stands in for its weights.
    shared = {"pretrained.PARSER": "parser", "pretrained.ENLARGER": "enlarger"}
    shared |= {"pretrained.LANDMARKER": "landmarker", "pretrained.AVERAGE_FACE": "average_face.json"}
    for name, part in {"pretrained.BASE": "lite", "pretrained.STYLES": "styles", **shared}.items():
        monkeypatch.setattr(f"ctlgan_hub.{name}", folder / "ctlgan_hub/pretrained" / part)
    monkeypatch.setattr("ctlgan_hub.models.drawing.generator.BUILT_IN", folder / "ctlgan_hub/pretrained/drawing")
    yield
    styles._cached_base.cache_clear()
    monkeypatch.chdir(ROOT)
    shutil.rmtree(tmp_path)  # hundreds of megabytes


@pytest.fixture
def tiny(monkeypatch):
    """One step of any training or inversion, a small Inception, and an app that stops once it has answered."""
    fit, invert = Run.fit, Inversion.__call__

    def fit_one_step(run, *arguments):
        run.settings = replace(run.settings, steps=1, progress=False)
        return fit(run, *arguments)

    inception = nn.Sequential(nn.AdaptiveAvgPool2d(2), nn.Flatten())
    inception.pretrained_cfg = {"mean": (0.5,) * 3, "std": (0.5,) * 3}
    monkeypatch.setattr("timm.create_model", lambda *_, **__: inception)
    monkeypatch.setattr("ctlgan_hub.metrics.distribution._Given.num_features", 12)
    monkeypatch.setattr(Run, "fit", fit_one_step)
    monkeypatch.setattr(Inversion, "__call__", lambda self, *arguments: invert(replace(self, steps=1), *arguments))
    monkeypatch.setattr("space.studio.launch", open_app)


@pytest.mark.usefixtures("scratch", "tiny")
@pytest.mark.parametrize("page", [page for page in PAGES if any(language for language, _ in blocks(page))])
def test_a_page_runs_from_top_to_bottom(page, capsys):
    names = {}
    for language, block in blocks(page):
        assert language in ("sh", "python", ""), "only sh and python blocks are run"
        if language == "python":
            run_snippet(block, page, names)
        for words, comment in commands(block) if language == "sh" else ():
            run_command(words, comment, capsys)


def test_every_command_that_is_excused_is_in_the_docs():
    lines = [" ".join(words) for page in PAGES for words in all_commands(page)]
    assert not [start for start in NOT_RUN if not any(line.startswith(start) for line in lines)]


def test_the_speed_benchmark_times_the_row_that_it_is_asked_for():
    command = [sys.executable, ROOT / "benchmarks/speed.py", "--only", "CLI styles"]
    assert re.fullmatch(r"CLI +styles +[\d.]+ s +[\d.]+ GB\n", subprocess.check_output(command, text=True))


def prose(file):
    return FENCE.sub("", file.read_text(encoding="utf-8"))


def anchors(file):
    """As GitHub names headings."""
    headings = re.findall(r"^#+ (.+)", prose(file), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_and_anchors_resolve(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(ROOT / page)):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
