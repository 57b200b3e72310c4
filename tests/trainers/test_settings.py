"""Presets and flags."""

import re
from dataclasses import fields

import pytest

from ctlgan_hub.cli import main
from ctlgan_hub.trainers.adaptation.recipes import AdaptSettings
from ctlgan_hub.trainers.settings import as_flag
from tests.support.training import run_script


def test_adapts_help_is_short_and_help_all_has_every_flag(capsys):
    def listed(flag):
        with pytest.raises(SystemExit, match="0"):
            main(["adapt", flag])
        text = capsys.readouterr().out
        return text, set(re.findall(r"(?:^  |, )(--[\w-]+)", text, re.MULTILINE))

    text, few = listed("--help")
    assert {"--exemplars", "--output", "--help-all"} <= few and len(few) <= 15
    assert "ctlgan adapt --exemplars paintings/" in text
    assert {as_flag(field.name) for field in fields(AdaptSettings)} | {"--public"} <= listed("--help-all")[1]


@pytest.mark.parametrize("flags", [[], ["--generator", ""]])
def test_a_preset_that_goes_on_from_a_generator_needs_one(tmp_path, flags):
    with pytest.raises(SystemExit, match="--preset lite-finish needs --generator"):
        run_script("train_drawing.py", "--preset", "lite-finish", "--output", tmp_path, *flags)
