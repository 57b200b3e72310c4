"""Public checkpoints in their real layouts, a few channels wide."""

import torch

from ctlgan_hub import Encoder, convert_checkpoint
from tests.convert.test_reference import layout_of, rebuild

LATENT = 16
SMALL = {"widths": (32, 36, 40, 48), "stage_depth": (1, 2, 1, 1)}  # of pSp's backbone
_NARROW = {8192: 16 * LATENT, 513: LATENT + 1, 512: LATENT, 256: 12, 128: 8, 64: 6, 32: 4}


def narrow(fixture, prefix=""):
    layout = {name: x for name, x in layout_of(fixture).items() if name.startswith(prefix) and "noises." not in name}
    return rebuild({name: x | {"shape": [_NARROW.get(n, n) for n in x["shape"]]} for name, x in layout.items()})


def rosinality():
    """256 px, with `g_ema` and `d`. Its pictures are mostly inside [-1, 1]."""
    return _dimmed(narrow("stylegan2_256"))


def generator_1024():
    state = narrow("psp_zplus_1024", "state_dict/decoder.")["state_dict"]
    return _dimmed({"g_ema": {name.removeprefix("decoder."): x for name, x in state.items()}})


def psp_1024():
    """The Z+ checkpoint, with its encoder: a quarter as wide, but for the latents."""
    layout = {name: x for name, x in layout_of("psp_zplus_1024").items() if name.startswith("state_dict/encoder.")}
    for name, entry in layout.items():
        if ".styles." in name:
            entry["shape"][:2] = [LATENT] * len(entry["shape"][:2])
            if name.endswith("convs.0.weight"):
                entry["shape"][1] = 128
        else:
            entry["shape"] = [n // 4 if n > 3 else n for n in entry["shape"]]
    state = narrow("psp_zplus_1024", "state_dict/decoder.")["state_dict"] | rebuild(layout)["state_dict"]
    return {"state_dict": state} | narrow("psp_zplus_1024", "latent_avg")


def fine_tuned(checkpoint):
    return {"g_ema": {name: x + 0.1 if name.startswith("to_rgb1") else x for name, x in checkpoint["g_ema"].items()}}


def _dimmed(checkpoint):
    for name, x in checkpoint["g_ema"].items():
        if "to_rgb" in name and name.endswith(".conv.weight"):
            x *= 0.15
    return checkpoint


def save_base(checkpoint, folder, encoder=None, **options):
    """Convert into `folder`. `encoder` holds the options of a small encoder on pSp's pyramid."""
    torch.save(checkpoint, file := folder.with_suffix(".pt"))
    base = convert_checkpoint(file, **options)
    if encoder is not None:
        torch.manual_seed(0)
        small = {"depth": 1, "widths": (32,) * 4, "stage_depth": (1,) * 4}
        base.decoder.pair_with(Encoder.paper("linear", base.decoder.latent_count, LATENT, **small, **encoder).eval())
    base.save_pretrained(folder)
    return str(folder)
