"""Label folders of aligned faces for train_landmarks.py, with MediaPipe's face mesh. Each gets a landmarks.npz.

Run it in an environment of its own, with mediapipe==0.10.21, whose wheel holds the model.
"""

import argparse
from pathlib import Path

import numpy as np
from mediapipe.python.solutions.face_mesh import FaceMesh
from PIL import Image

# The mesh's vertices, in the order of ctlgan_hub.models.landmarker: outline, eye, brow, nose and mouth.
LEFT = [67, 54, 162, 234, 132, 58, 172, 136, 149, 148, 33, 161, 159, 157, 133, 154, 145, 163]
LEFT += [70, 63, 105, 66, 107, 129, 98, 61, 40, 37, 81, 178, 84, 91]
RIGHT = [297, 284, 389, 454, 361, 288, 397, 365, 378, 377, 263, 388, 386, 384, 362, 381, 374, 390]
RIGHT += [300, 293, 334, 296, 336, 358, 327, 291, 270, 267, 311, 402, 314, 321]
MIDDLE = [10, 168, 195, 4, 2, 0, 13, 14, 17, 152]
MOST_DISAGREEMENT = 0.035  # between a look and a look in a mirror, in a frame that runs from -1 to 1


def look(pixels: np.ndarray, mesh: FaceMesh, vertices: list[int]) -> np.ndarray:
    """NaN if the mesh finds no face."""
    if not (faces := mesh.process(np.ascontiguousarray(pixels)).multi_face_landmarks):
        return np.full((len(vertices), 3), np.nan)
    points = [faces[0].landmark[vertex] for vertex in vertices]
    return np.array([(2 * point.x - 1, 2 * point.y - 1, 2 * point.z) for point in points])


def label(folder: Path, mesh: FaceMesh) -> None:
    """A label is the mean of two looks. A picture on which they disagree gets none."""
    labels, files = {}, sorted(x for x in folder.iterdir() if x.suffix.lower() in Image.registered_extensions())
    for file in files:
        pixels = np.asarray(Image.open(file).convert("RGB"))
        plain = look(pixels, mesh, LEFT + RIGHT + MIDDLE)
        mirrored = look(pixels[:, ::-1], mesh, RIGHT + LEFT + MIDDLE) * [-1, 1, 1]
        if np.linalg.norm((plain - mirrored)[:, :2], axis=1).mean() < MOST_DISAGREEMENT:
            labels[file.name] = (plain + mirrored) / 2
    np.savez(folder / "landmarks.npz", names=list(labels), points=np.array(list(labels.values()), np.float16))
    print(f"{folder}: labelled {len(labels)} of {len(files)} faces")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    with FaceMesh(static_image_mode=True, refine_landmarks=True) as mesh:
        for folder in parser.parse_args().folders:
            label(folder, mesh)
