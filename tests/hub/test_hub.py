"""Push and pull, through the real client."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from itertools import islice
from pathlib import Path

import pytest
import torch
from huggingface_hub import HfApi, ModelCard, constants
from hypothesis import given
from hypothesis import strategies as st

from ctlgan_hub import (
    Decoder,
    DrawingPipeline,
    ModelError,
    PortraitPipeline,
    built_in_styles,
    load_style,
    pretrained,
    pull,
)
from ctlgan_hub.cli import main
from ctlgan_hub.hub.cards import model_card, plain
from ctlgan_hub.hub.pull import split_id
from ctlgan_hub.hub.push import check_push, next_tag
from ctlgan_hub.pipelines.publish import publish
from ctlgan_hub.styles.load import load_base
from tests.support import FIXTURES
from tests.support.hub_server import Repo, hub  # noqa: F401

FIXTURE = FIXTURES / "style_v1"


@pytest.fixture
def style():
    return Decoder.from_pretrained(FIXTURE)


@pytest.fixture
def training(tiny_base, vgg_file, faces_folder, tmp_path):
    flags = ["--exemplars", f"{faces_folder}/0.png", "--aligned", "--base", tiny_base, "--vgg", vgg_file]
    return ["adapt", *flags, "--steps", "1", "--output", str(tmp_path / "mine"), "--push-to-hub", "ann/mine"]


def test_each_push_is_a_version_and_old_tags_keep_their_weights(hub, style):
    first = style.fingerprint()
    assert str(style.push_to_hub("ann/mine")) == "ann/mine@v1"
    with torch.no_grad():
        style.constant += 1
    assert (second := style.push_to_hub("ann/mine")).tag == "v2"
    assert style.push_to_hub("ann/mine") == style.push_to_hub("ann/mine", tag="v2") == second
    with pytest.raises(ModelError, match="already has a version v1; the next is v3"):
        style.push_to_hub("ann/mine", tag="v1")
    assert Decoder.from_pretrained("ann/mine", revision="v1").fingerprint() == first
    assert load_style("ann/mine@v1").fingerprint() == first
    assert Decoder.from_pretrained("ann/mine").fingerprint() == style.fingerprint() != first
    with pytest.raises(ModelError, match="no such revision"):
        load_style("ann/mine@v9")


def test_a_style_is_private_unless_it_is_said_to_be_public(hub, style):
    style.push_to_hub("ann/mine")
    for name, token in (("ann/mine", False), ("ann/mine", "hf_bob"), ("ann/missing", None)):
        with pytest.raises(ModelError, match="no such repo, or it is private"):
            load_style(name, token=token)
    style.push_to_hub("ann/shown", private=False)
    assert load_style("ann/shown", token=False).fingerprint() == style.fingerprint()
    with pytest.raises(ModelError, match="is public"):
        style.push_to_hub("ann/shown")
    with pytest.raises(ModelError, match="the Hub refused"):
        style.push_to_hub("bob/his")


def test_a_pinned_encoder_is_found_after_its_repo_moves_on_and_offline(hub, style, tiny_base, astronaut, monkeypatch):
    style.push_to_hub("ann/mine")
    style.encoder.push_to_hub("ann/encoder")
    style.push_to_hub("ann/mine", pins={"encoder": "ann/encoder"})
    assert not any(path.startswith("encoder/") for path in hub.repos["ann/mine"].files())
    other = load_base(tiny_base)[0]
    with torch.no_grad():
        other.merge.bias += 1
    other.push_to_hub("ann/encoder")
    expected = PortraitPipeline.from_style(style)(astronaut).images
    assert PortraitPipeline.from_style("ann/mine")(astronaut).images == expected

    both = f"{style.encoder.fingerprint()}.*{other.fingerprint()}"
    with pytest.raises(ModelError, match=both):
        style.push_to_hub("ann/mine", pins={"encoder": "ann/encoder@v2"})
    with pytest.raises(ModelError, match="a public repo cannot pin it"):
        style.push_to_hub("ann/shown", pins={"encoder": "ann/encoder@v1"}, private=False)
    repo = hub.repos["ann/mine"]
    repo.commit(repo.files() | {"pins.json": b'{"encoder": "ann/encoder@v2"}'})
    with pytest.raises(ModelError, match=both):
        load_style("ann/mine")

    load_style("ann/mine@v2")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert PortraitPipeline.from_style("ann/mine@v2")(astronaut).images == expected
    assert load_style("ann/mine@v2", most_bytes=10**8).fingerprint() == style.fingerprint()
    for name, message in (("ann/mine@v2", "over the limit"), ("ann/other", "HF_HUB_OFFLINE is set")):
        with pytest.raises(ModelError, match=message):
            pull(name, most_bytes=1000)


def test_only_json_and_safetensors_are_pulled_and_pins_are_checked(hub, style):
    style.push_to_hub("ann/mine")
    repo = hub.repos["ann/mine"]
    repo.commit(repo.files() | {"model.py": b"print(1)", "pytorch_model.bin": b"0"})
    with pytest.raises(ModelError, match="over the limit"):
        pull("ann/mine", most_bytes=1000)
    assert not hub.served
    load_style("ann/mine")
    assert {Path(path).suffix for path in hub.served} == {".json", ".safetensors"}
    for pins in ({"../elsewhere": "ann/mine@v1"}, {"encoder": "ann/mine"}, {"encoder": str(FIXTURE)}):
        repo.commit(repo.files() | {"pins.json": json.dumps(pins).encode()})
        with pytest.raises(ModelError, match=r"damaged pins|not a Hub id"):
            load_style("ann/mine")


def test_an_interrupted_push_loses_nothing_and_can_be_retried(hub, training, tmp_path, capsys):
    hub.broken = True
    with pytest.raises(SystemExit, match=r"cannot push to ann/mine.*retry with ctlgan push"):
        main(training)
    assert (hub.repos["ann/mine"].files(), list(hub.repos["ann/mine"].refs)) == ({}, ["main"])
    hub.broken = False
    main(["push", str(tmp_path / "mine"), "ann/mine", "--credit", "My own paintings"])
    assert capsys.readouterr().out.endswith("ann/mine@v1\n")
    assert load_style("ann/mine@v1").fingerprint() == load_style(tmp_path / "mine").fingerprint()

    files = hub.repos["ann/mine"].files()
    assert [path for path in files if not path.endswith((".json", ".safetensors"))] == ["README.md", "samples.jpg"]
    assert not any(b"0.png" in data or str(tmp_path.parent).encode() in data for data in files.values())
    card = ModelCard(files["README.md"].decode())
    assert card.data.license == "cc-by-nc-sa-4.0"
    for part in ('"ann/mine", revision="v1"', "| steps | 1 |", "| exemplars | 1 |", "My own paintings", "FFHQ"):
        assert part in card.text


def test_exemplars_are_uploaded_when_asked_for_and_by_the_printed_retry(hub, training, style, tmp_path, monkeypatch):
    monkeypatch.setattr("ctlgan_hub.adapt", lambda output, **_: style.save_pretrained(output) or style)
    flags = [*training, "--push-exemplars", "--public", "--tag", "first"]
    main(flags)
    assert "exemplars/1.jpg" in (files := hub.repos["ann/mine"].files("first"))
    assert not hub.repos["ann/mine"].private

    hub.broken, hub.repos = True, {}
    with pytest.raises(SystemExit) as failure:
        main([*flags, "--output", str(tmp_path / "my style")])
    hub.broken = False
    main(shlex.split(str(failure.value).partition("retry with ctlgan ")[2]))
    assert hub.repos["ann/mine"].files("first").keys() == files.keys()


@pytest.mark.parametrize("flags", [["--push-to-hub", "ann/x@v1"], ["--push-to-hub", "ann/a--b"], ["--tag", "a b"]])
def test_a_bad_id_or_tag_is_refused_before_training(training, tmp_path, flags):
    with pytest.raises(SystemExit, match=r"push to ann/|not a Hub id"):
        main([*training, *flags])
    assert not (tmp_path / "mine").exists()


@pytest.mark.parametrize(
    ("token", "role", "flags", "message"),
    [
        (None, "write", [], "without a token: run `hf auth login`"),
        ("hf_expired", "write", [], "Invalid user token"),
        ("hf_ann", "read", [], "read-only token"),
        ("hf_bob", "write", [], "the token is bob's, who is not in ann"),
        ("hf_bob", "write", ["--push-to-hub", "ann/shown", "--public"], "the Hub refused"),
        ("hf_ann", "write", ["--push-to-hub", "ann/shown"], "is public"),
        ("hf_ann", "write", ["--push-to-hub", "ann/shown", "--public", "--tag", "v1"], "already has a version v1"),
    ],
)
def test_a_push_that_would_fail_is_refused_before_training(
    hub, training, tmp_path, monkeypatch, token, role, flags, message
):
    hub.role, hub.repos["ann/shown"] = role, Repo(private=False, refs=dict.fromkeys(("main", "v1"), "0" * 40))
    monkeypatch.setenv("HF_TOKEN", token or "")
    with pytest.raises(SystemExit, match=message):
        main([*training, *flags])
    assert not (tmp_path / "mine").exists() and list(hub.repos) == ["ann/shown"]


def test_a_push_to_ones_own_repo_or_organisation_passes_the_check_and_makes_nothing(hub):
    hub.orgs, hub.repos["ann/old"] = ["Studio"], Repo(private=True)
    for name in ("ann/old", "ann/new", "studio/new"):
        check_push(name, "v1")
    assert list(hub.repos) == ["ann/old"]


def test_files_that_have_only_a_xet_hash_are_compared_by_it(hub, style):
    hub.xet_only = True
    assert style.push_to_hub("ann/mine") == style.push_to_hub("ann/mine")
    repo, name = hub.repos["ann/mine"], "diffusion_pytorch_model.safetensors"
    repo.commit(repo.files() | {name: repo.files()[name][::-1]})
    assert style.push_to_hub("ann/mine").tag == "v2"


@pytest.mark.parametrize("most_bytes", [None, 10**8])
def test_a_gated_repo_is_called_gated(hub, style, most_bytes):
    style.push_to_hub("ann/mine", private=False)
    hub.repos["ann/mine"].gated = True
    with pytest.raises(ModelError, match=r"^cannot pull ann/mine: it is gated; ask for access"):
        load_style("ann/mine", token="hf_bob", most_bytes=most_bytes)


def test_a_rejected_card_keeps_the_hubs_reason(hub, style):
    hub.card_fault = '"license" must be one of the known ones'
    with pytest.raises(ModelError, match=f"^cannot push to ann/mine: Invalid metadata.*{hub.card_fault}$"):
        style.push_to_hub("ann/mine")


@pytest.mark.parametrize("imports", ["ctlgan_hub, huggingface_hub.utils", "huggingface_hub.utils, ctlgan_hub"])
def test_the_hubs_telemetry_is_off(imports):
    environment = {name: value for name, value in os.environ.items() if not re.search("TELEMETRY|DO_NOT_TRACK", name)}
    script = f"import {imports}; print(huggingface_hub.utils.build_hf_headers(token=False)['user-agent'])"
    agent = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert "hf_hub/" in agent and "torch/" not in agent


def test_what_a_killed_save_left_is_not_pushed(hub, style, tmp_path):
    style.save_pretrained(tmp_path / "mine")
    style.save_pretrained(tmp_path / "mine/.partial-ctlgan-x/new")
    main(["push", str(tmp_path / "mine"), "ann/mine"])
    assert "config.json" in (files := hub.repos["ann/mine"].files()) and not any("partial" in path for path in files)


def test_the_command_pushes_any_kind_of_model(hub, style):
    main(["push", str(FIXTURE / "encoder"), "ann/encoder"])
    main(["push", str(FIXTURE), "ann/mine", "--encoder", "ann/encoder@v1"])
    main(["push", str(drawing := FIXTURES / "saved_v1/drawing"), "ann/drawing"])
    assert "pins.json" in hub.repos["ann/mine"].files()
    assert load_style("ann/mine").encoder.fingerprint() == style.encoder.fingerprint()
    pulled, ours = DrawingPipeline.from_pretrained("ann/drawing"), DrawingPipeline.from_pretrained(drawing)
    assert pulled.generator.fingerprint() == ours.generator.fingerprint()


def test_publishing_gives_every_built_in_model_a_repo_that_opens(hub, sketch, astronaut, tmp_path, monkeypatch):
    # Every style takes the same road, so two stand for them all.
    (styles := tmp_path / "styles").mkdir()
    for file in (*pretrained.STYLES.glob("sketch.*"), *pretrained.STYLES.glob("woodcut.*")):
        shutil.copy(file, styles)
    monkeypatch.setattr(pretrained, "STYLES", styles)
    begun = list(islice(publish("ann", private=False), 3))
    main(["publish", "ann", "--public"])
    assert all(repo.refs.keys() == {"main", "v1"} for repo in hub.repos.values())
    assert list(islice(publish("ann", tag="v1", private=False), 3)) == begun
    parts = ["encoder", "base", "style-bank", "drawing-generator", "drawing", *built_in_styles()]
    assert set(hub.repos) == {f"ann/ctlgan-{part}" for part in parts}
    pulled = PortraitPipeline.from_style("ann/ctlgan-sketch", "cpu", revision="v1", token=False)
    assert pulled(astronaut).images == sketch(astronaut).images
    drawn = DrawingPipeline.from_pretrained("ann/ctlgan-drawing", revision="v1")(astronaut, 1)
    assert drawn.images == DrawingPipeline.from_pretrained()(astronaut, 1).images
    cards = {part: ModelCard(hub.repos[f"ann/ctlgan-{part}"].files()["README.md"].decode()) for part in parts}
    assert cards["sketch"].data.base_model == ["ann/ctlgan-encoder"]
    assert all(plain(facts["credit"]) in cards[name].text for name, facts in built_in_styles().items())
    assert all("FS2K" in cards[part].text for part in parts[2:5])


def test_the_space_is_uploaded_with_its_card_and_requirements(hub):
    main(["space", "ann/studio"])
    files = hub.repos["ann/studio"].files()
    header = ModelCard(files["README.md"].decode()).data.to_dict()
    assert header["sdk"] == "gradio" and header["app_file"] in files and len(header["short_description"]) <= 60
    assert {"spaces", "contourpy"} <= set(files["requirements.txt"].decode().split())
    assert b"MIT" in files["LICENSE"] and hub.repos["ann/studio"].private


def test_a_refused_space_uploads_nothing_and_leaves_its_folder_free(hub, tmp_path):
    HfApi().create_repo("ann/studio", repo_type="space", space_sdk="gradio", private=False)
    (tmp_path / "studio/.partial-ctlgan-killed").mkdir(parents=True)
    for name, message in (("ann/studio", "is public"), ("ann/other@v1", "without @v1")):
        with pytest.raises(SystemExit, match=message):
            main(["space", name, "--folder", str(tmp_path / "studio")])
    assert list(hub.repos) == ["ann/studio"] and not hub.repos["ann/studio"].files()
    main(command := ["space", "ann/studio", "--public", "--folder", str(tmp_path / "studio")])
    assert hub.repos["ann/studio"].files()["app.py"] == (tmp_path / "studio/app.py").read_bytes()
    with pytest.raises(SystemExit, match="is not empty"):
        main(command)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mapping_depth": 10**9}, "mapping_depth must be from 0 to 64"),
        ({"latent_size": 10**9}, "latent_size must be"),
        ({"latent_size": 8192, "mapping_depth": 64}, "Missing weights"),
        ({"latent_size": 8192}, "its config makes"),
        ({"widths": [8] * 30}, "30 entries"),
        ({"widths": [8] * 8 + [4096], "resolution": 1024}, "too large for 1024 px"),
        ({"widths": "wide"}, "cannot open"),
        ({"mapping_rate": float("nan")}, "mapping_rate must be"),
        ({"format_version": 3}, "upgrade"),
    ],
)
def test_a_damaged_config_is_refused_before_anything_is_allocated(style, tmp_path, monkeypatch, change, message):
    style.save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps(json.loads((tmp_path / "config.json").read_text()) | change))
    devices, randn = set(), torch.randn
    monkeypatch.setattr(torch, "randn", lambda *shape: devices.add(randn(1).device.type) or randn(*shape))
    with pytest.raises(ModelError, match=message):
        Decoder.from_pretrained(tmp_path)
    assert devices <= {"meta"}


def test_a_style_travels_as_one_file(style, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    style.save_pretrained("mine.zip")
    again = load_style("mine.zip")
    assert (again.fingerprint(), again.encoder.fingerprint()) == (style.fingerprint(), style.encoder.fingerprint())
    with pytest.raises(ModelError, match="unpacks to more than"):
        load_style("mine.zip", most_bytes=1000)
    Path("torn.zip").write_bytes(Path("mine.zip").read_bytes()[:5000])
    with pytest.raises(ModelError, match=r"torn\.zip is damaged"):
        load_style("torn.zip")
    zipfile.ZipFile("empty.zip", "w").close()
    with pytest.raises(ModelError, match=r"cannot read config\.json"):
        load_style("empty.zip")


def test_a_zipped_folder_and_an_upper_case_suffix_open(style, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    style.save_pretrained("LOUD.ZIP")
    with zipfile.ZipFile(shutil.make_archive("finder", "zip", FIXTURE.parent, FIXTURE.name), "a") as archive:
        archive.writestr(f"__MACOSX/{FIXTURE.name}/._config.json", b"\0")
    assert zipfile.is_zipfile("LOUD.ZIP")
    assert load_style("LOUD.ZIP").fingerprint() == load_style("finder.zip").fingerprint() == style.fingerprint()


@pytest.mark.parametrize("text", ["/tmp/style", "./a/b", "../a", "~/a", "a/b/c", "a", "a/b@../c", "a/b\n", "C:/a"])
def test_a_path_is_not_a_hub_id(text):
    with pytest.raises(ModelError, match="not a Hub id"):
        split_id(text)


@given(st.lists(st.builds("{}{}".format, st.sampled_from(["", "v", "v0"]), st.integers(0, 999)) | st.text("v1²٣ .\n")))
def test_the_next_tag_is_always_free(tags):
    assert next_tag(tags) not in tags


@given(st.text("<>[]()`#|!-\n ax:/"))
def test_text_stays_text_on_a_card(text):
    cards = [
        model_card("Decoder", Decoder.card, {"about": f"{x}x", "credit": f"{x}x", "metrics": {x: x}})
        for x in ("", text)
    ]
    assert len({tuple(re.findall(r"[<>\[\]`|!\n]|://|(?m:^[#-])", card)) for card in cards}) == 1
