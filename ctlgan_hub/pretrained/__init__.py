"""Where pretrained weights are. Nothing here imports torch."""

from pathlib import Path

FOLDER = Path(__file__).parent
BASE = FOLDER / "lite"
STYLES = FOLDER / "styles"

# Training downloads these from the Hub. Stylising needs neither.
VGG16 = "timm/vgg16.tv_in1k"
RESNET18 = "timm/resnet18.a1_in1k"
