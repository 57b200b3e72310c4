"""Stand-ins for the files and Hub repos that the docs name."""

import shutil
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageFilter, ImageOps
from safetensors.torch import save
from torchvision.models import resnet18

from ctlgan_hub import Encoder, convert_checkpoint, load_style, pretrained
from tests.support.checkpoints import LATENT, SMALL, fine_tuned, generator_1024, rosinality
from tests.support.clips import write_clip
from tests.support.hub_server import Repo
from tests.support.landmarks import label

FACES = ["faces", "faces400", "celeba/train_img", "celeba/val_img", "flickr/train", "flickr/test"]
MASKS = ["celeba/train_label", "celeba/val_label_truth", "flickr/train_mask", "flickr/test_mask"]
DRAWINGS = ["drawings/pen", "drawings/pencil", "held-out/pen", "held-out/pencil", "others"]
ARTWORKS = ["art", "artworks", "houses", "painted", "paintings", "renoir", "scenes", "shots", "sketches"]
PSP_NAMES = {
    "backbone.stages.": "",
    "backbone.laterals.0.": "latlayer2.",
    "backbone.laterals.1.": "latlayer1.",
}


def psp_checkpoint():
    """The public Z+ checkpoint's layout, a few channels wide."""
    torch.manual_seed(0)
    state = Encoder.paper("psp", 18, LATENT, **SMALL).state_dict()
    average, names = state.pop("sub_encoder.average"), dict(PSP_NAMES)
    for index in range(18):
        names[f"sub_encoder.tokens.funnels.{index}."] = f"styles.{index}.convs."
        names[f"sub_encoder.mixer.{index}."] = f"styles.{index}.linear."
    tensors = {f"decoder.{name}": x for name, x in generator_1024()["g_ema"].items()}
    for ours, theirs in names.items():
        tensors |= {f"encoder.{theirs}{k.removeprefix(ours)}": x for k, x in state.items() if k.startswith(ours)}
    return {"state_dict": tensors, "latent_avg": average}


def write_pictures(folder, me, other, faces_folder):
    faces = [Image.open(file) for file in sorted(Path(faces_folder).iterdir())]
    painting, pen = ImageOps.posterize(other, 3), [x.convert("L").filter(ImageFilter.CONTOUR) for x in faces]
    group = Image.new("RGB", (512, 256))
    group.paste(faces[0])
    group.paste(faces[1], (256, 0))
    mask = Image.new("L", (256, 256))
    mask.paste(1, (64, 64, 192, 192))
    files = {"me.jpg": me, "us.jpg": group, "holiday/us.jpg": group, "face.png": faces[0], "drawing.png": pen[1]}
    files |= {"painting.jpg": painting} | {f"{name}/painting.jpg": painting for name in ARTWORKS}
    for names, pictures in ((FACES, faces), (MASKS, [mask] * len(faces)), (DRAWINGS, pen[:2])):
        files |= {f"{name}/{index}.png": x for name in names for index, x in enumerate(pictures)}
    files |= {name: faces[2].convert("L") for name in files if name.endswith("pencil/0.png")}
    for name, picture in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture.save(folder / name)
    write_clip(folder / "clip.mp4", [np.asarray(faces[0])] * 2)
    for name in ("train", "test"):
        label(shutil.copytree(faces_folder, folder / "labelled" / name))


def write_models(folder, arcface_file):
    checkpoints = {"550000": rosinality(), "church": rosinality(), "psp": psp_checkpoint()}
    for name, checkpoint in (checkpoints | {"toon": fine_tuned(generator_1024())}).items():
        torch.save(checkpoint, folder / f"{name}.pt")
    for name, file in {"ffhq": "psp.pt", "toon": "toon.pt", "mine": "toon.pt"}.items():
        convert_checkpoint(folder / file).save_pretrained(folder / name)
    load_style("renoir").save_pretrained(folder / "my-style")
    shutil.copytree(Path(arcface_file).parent, folder / "pretrained_models")
    shutil.copytree(pretrained.FOLDER, folder / "ctlgan_hub/pretrained")
    (folder / "figures.json").write_text('{"likeness": 0.9}')


def public_repos(folder, vgg_file):
    files = {
        pretrained.VGG16: {"model.safetensors": Path(vgg_file).read_bytes()},
        pretrained.RESNET18: {"model.safetensors": save(resnet18().state_dict())},
        "PKUWilliamYang/VToonify": {"models/encoder.pt": (folder / "psp.pt").read_bytes()},
    }
    return {name: Repo(private=False, commits={"0" * 40: content}) for name, content in files.items()}
