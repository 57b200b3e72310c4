import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageEnhance

from ctlgan_hub import read_exemplars
from ctlgan_hub.faces import detect
from ctlgan_hub.faces.align import align
from ctlgan_hub.faces.artwork import find_artwork_face
from ctlgan_hub.faces.confirm import agreement
from ctlgan_hub.faces.detect import candidates, find_landmarks


@pytest.fixture(scope="module")
def tilted(astronaut):
    """At this angle the detector takes a part of her suit for a face."""
    return astronaut.rotate(30, Image.Resampling.BICUBIC, expand=True, fillcolor="grey")


def test_the_parser_rejects_a_doubtful_face_and_keeps_the_true_one(tilted, monkeypatch):
    [true] = find_landmarks(tilted)
    false = np.add(true, [220, 250])
    assert agreement(tilted, false) < 0.2 < 0.9 < agreement(tilted, true)
    monkeypatch.setattr(detect, "candidates", lambda *_: [detect.Candidate(x, 0.95) for x in (false, true)])
    assert [x.tolist() for x in find_landmarks(tilted)] == [true.tolist()]


def test_a_picture_whose_face_is_blanked_has_none(tilted):
    blanked = tilted.copy()
    blanked.paste("grey", (180, 155, 325, 315))
    assert find_landmarks(blanked) == []


def test_dim_and_masked_faces_are_found(hopper):
    [points] = find_landmarks(hopper)
    masked = hopper.copy()
    ImageDraw.Draw(masked).ellipse((190, 225, 340, 340), (160, 200, 220))
    for picture in (masked, ImageEnhance.Brightness(hopper).enhance(0.1)):
        [found] = find_landmarks(picture)
        assert np.abs(found - points)[:2].max() < 12


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_turned_photo_gives_an_upright_face(astronaut, hopper, angle):
    for photo in (astronaut, hopper):
        turned = photo.rotate(angle, expand=True)
        first, second = (align(x, find_landmarks(x)[0]).crop.reduce(8) for x in (photo, turned))
        assert np.abs(np.asarray(first, float) - np.asarray(second))[6:26, 6:26].mean() < 10


def test_an_ordinary_photo_is_searched_once(hopper, monkeypatch):
    searches = []
    monkeypatch.setattr(detect, "candidates", lambda *arguments: searches.append(1) or candidates(*arguments))
    assert len(find_landmarks(hopper)) == len(searches) == 1


def test_a_face_under_coarse_strokes_is_found_in_an_artwork(hopper):
    grain = torch.randn(60, 51, 3, generator=torch.Generator().manual_seed(0)).numpy().repeat(10, 0).repeat(10, 1)
    green = np.asarray(hopper.crop((0, 0, 510, 600)), float)[..., [1, 0, 2]]
    artwork = Image.fromarray((0.5 * green + 60 + 22 * grain).clip(0, 255).astype(np.uint8))
    assert not candidates(artwork, 1000, 0, 0, 0.8)
    true = align(hopper, find_landmarks(hopper)[0]).transform
    assert np.abs((find_artwork_face(artwork).transform - true) @ [128, 128, 1]).max() < 25


def test_an_artwork_with_no_face_says_what_the_style_will_lack(astronaut, caplog):
    [exemplar] = read_exemplars(astronaut.crop((340, 0, 512, 300)))
    assert not exemplar.detected and "not how it paints eyes, hair and skin" in caplog.text
