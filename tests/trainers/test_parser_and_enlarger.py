import numpy as np
import pytest
import torch
from PIL import Image

from ctlgan_hub.faces.regions import UNLABELLED
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.parser import probabilities
from ctlgan_hub.trainers.enlarger import EnlargerSettings, EnlargerTrainer
from ctlgan_hub.trainers.harness import Run
from ctlgan_hub.trainers.parser import data
from ctlgan_hub.trainers.parser.trainer import ParserSettings, ParserTrainer


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """A red square on blue, labelled once as CelebAMask-HQ's skin and once as a person."""
    root = tmp_path_factory.mktemp("people")
    pictures = {"faces": ("blue", "red"), "portraits": ("blue", "red"), "masks": (0, 1), "outlines": (0, 255)}
    for name, (behind, person) in pictures.items():
        picture = Image.new("L" if behind == 0 else "RGB", (128, 128), behind)
        picture.paste(person, (32, 32, 96, 128))
        (root / name).mkdir()
        picture.save(root / name / "0.png")
    return {name: str(root / name) for name in pictures}


def test_labels_move_with_their_pictures(folders, monkeypatch):
    monkeypatch.setattr(data, "_CHANCES", dict.fromkeys(data._CHANCES, 0))
    pictures, labels = data.LabelledPeople(**folders, scenes=()).batch(12, np.random.default_rng(0))
    assert set(labels[::2].unique().tolist()) <= {Region.BACKGROUND, Region.SKIN, UNLABELLED}
    person = (labels == Region.SKIN) | (labels == data.PERSON)
    red = (pictures == torch.tensor([255, 0, 0])).all(3)
    assert (person & red).sum() / (person | red).sum() > 0.9


@pytest.mark.parametrize("kind", ["parser", "enlarger"])
def test_training_lowers_the_loss(kind, folders, faces_folder):
    shared = {"steps": 12, "batch": 2, "progress": False}
    if kind == "parser":
        trainer = ParserTrainer(run := Run(settings := ParserSettings(**shared, **folders)), settings)
    else:
        trainer = EnlargerTrainer(
            run := Run(settings := EnlargerSettings(**shared, paintings=(faces_folder,))), settings
        )

    @torch.no_grad()
    def loss():
        torch.manual_seed(0)
        return sum(trainer.losses(None).values())

    before = loss()
    run.fit(trainer)
    assert loss() < 0.9 * before


def test_the_chances_of_the_regions_add_up_to_one():
    logits = torch.randn(2, len(Region), 4, 4, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(probabilities(logits).sum(1), torch.ones(2, 4, 4))
