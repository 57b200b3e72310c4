"""Model cards."""

_CARD = """---
library_name: ctlgan-hub
license: cc-by-nc-sa-4.0
pipeline_tag: image-to-image
tags: [portrait, style-transfer, ctlgan]
---

# A ctlgan-hub `{kind}`

```python
from ctlgan_hub import {kind}

model = {kind}.from_pretrained("this folder or its Hub id")
```

Weights that come from the built-in `lite` base are for non-commercial research use. That base starts from ImageNet
ResNet-18 weights, and was trained on CelebAMask-HQ (Lee et al.), FFHQ (Karras et al.), One Million Impressions
(Peterson et al.), samples of FFHQ-trained generators, and public-domain artworks, some from Artistic-Faces (Yaniv et
al.). A style is also bound by the terms of the artworks that it was learned from.
"""


def model_card(kind: str) -> str:
    return _CARD.format(kind=kind)
