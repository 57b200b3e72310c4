import numpy as np
import pytest
import torch
from PIL import Image

from ctlgan_hub.metrics.base_report import evaluate_base
from ctlgan_hub.metrics.distribution import distribution_distances
from ctlgan_hub.metrics.reports import evaluate_style
from ctlgan_hub.metrics.sitter import likeness, tone


def test_likeness_counts_portraits_nearest_their_own_photo():
    assert likeness(np.array([[0.0], [1], [2], [3]]), np.array([[0.2], [1.9], [2.1], [9]])) == 0.75


def test_tone_sees_order_and_the_share_of_the_gap():
    photos, portraits = (
        [Image.new("RGB", (64, 64), (start + step * i,) * 3) for i in range(10)] for start, step in ((20, 20), (150, 5))
    )
    assert tone(photos, portraits) == pytest.approx({"tone": 1, "tone_gap": 0.25})
    assert tone(photos, portraits[::-1])["tone"] == pytest.approx(-1)


def test_fid_of_a_shifted_set_is_the_squared_shift():
    features = torch.randn(20, 2048, generator=torch.Generator().manual_seed(0))
    assert distribution_distances(features, features + 0.1)["fid"] == pytest.approx(20.48, abs=0.1)


def test_reports_hold_their_figures(faces_folder, vgg_file):
    figures, sheet = evaluate_style("sketch", faces_folder, [f"{faces_folder}/0.png"], None, 2, True, vgg_file)
    assert figures["likeness"] == 1 and figures["ld"] > 0 and figures["lc"] > 0
    assert sheet.size == (512, 768)
    figures, _ = evaluate_base("", faces_folder, None, None, 2, vgg_file)
    assert figures["psnr"] > 27 > figures["z_plus_psnr"]
