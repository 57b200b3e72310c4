"""The picture on a card. It is made from the app's public-domain example photos or random codes, never a user's."""

from importlib.resources import files

from PIL import Image

from ctlgan_hub.faces.align import SIZE
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.hub import HubModel
from ctlgan_hub.pictures.read import list_pictures
from ctlgan_hub.pictures.tensors import contact_sheet, to_tensor
from ctlgan_hub.pipelines.drawing import DrawingPipeline
from ctlgan_hub.pipelines.portrait import PortraitPipeline
from ctlgan_hub.pipelines.sampling import sample

_ENTRIES_SHOWN = 4


def sample_grid(model: HubModel | DrawingPipeline) -> Image.Image | None:
    """Photos beside what a model makes of them, or a decoder's own samples. Other parts make no picture."""
    photos = list_pictures(str(files("space") / "examples"))
    if isinstance(model, DrawingPipeline):
        codes = [model.encode_reference(entry) for entry in range(len(model.bank.centres))[:_ENTRIES_SHOWN]]
        faces = [model.prepare(photo)[0] for photo in photos]
        rows = [[face, *(model.render([face], code)[0] for code in codes)] for face in faces]
    elif isinstance(model, Decoder) and model.encoder is not None and model.traits.faces:
        pipe = PortraitPipeline.from_style(model, model.device)
        encoded = pipe.encode([pipe.prepare(photo) for photo in photos])
        pairs = zip(encoded, pipe.render(encoded), strict=True)
        rows = [[picture for photo, portraits in pairs for picture in (photo.photo.faces[0].crop, portraits[0])]]
    elif isinstance(model, Decoder) and (model.encoder is not None or not model.config.encoder_fingerprint):
        rows = [list(sample(model, range(4), device=model.device))]
    else:
        return None
    size = min(rows[0][0].size, (2 * SIZE, 2 * SIZE))
    return contact_sheet([to_tensor([picture.resize(size) for picture in row]) for row in rows])
