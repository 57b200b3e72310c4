"""The names of the built-in bank's entries."""

import pytest
from PIL import Image

from ctlgan_hub import CtlganError, DrawingPipeline
from ctlgan_hub.cli import main
from tests.support import ROOT


def test_an_entry_goes_by_its_name_or_its_number(tmp_path):
    pipe, photo = DrawingPipeline.from_pretrained(), ROOT / "space/examples/astronaut.jpg"
    assert len(set(pipe.entries)) == 10 and all(
        f"`{x}`" in (ROOT / "docs/drawing.md").read_text() for x in pipe.entries
    )
    assert all(pipe.encode_reference(name).equal(pipe.encode_reference(n)) for n, name in enumerate(pipe.entries))
    main(["draw", str(photo), "--entry", "woodcut", "--blend-entry", "2", "-o", str(tmp_path)])
    assert Image.open(tmp_path / "astronaut.png").tobytes() == pipe(photo, 6, blend_with=2).images[0].tobytes()
    with pytest.raises(CtlganError, match="not oil; their names are ink-line, crosshatch"):
        pipe.entry_number("oil")
    pipe.bank.facts = {}
    assert pipe.entries == list("0123456789")
