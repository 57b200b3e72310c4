import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image

from space.studio import launch


@pytest.fixture(scope="module")
def client():
    page = launch(block=False)
    assert page.local_url.startswith("http://127.0.0.1:")
    assert not page.analytics_enabled
    yield Client(page.local_url, verbose=False, analytics_enabled=False)
    page.close()


def paint(client, file):
    return client.predict(handle_file(str(file)), "sketch", "face", 1, False, api_name="/stylize")


@pytest.mark.parametrize("name", ["me.png", "me.HEIC"])
def test_the_page_paints_what_the_pipeline_does(client, sketch, astronaut, tmp_path, name):
    astronaut.save(tmp_path / name)
    [result] = paint(client, tmp_path / name)
    assert Image.open(result["image"]).tobytes() == sketch(tmp_path / name).images[0].tobytes()


def test_a_photo_without_a_face_gets_a_sentence(client, tmp_path):
    Image.new("RGB", (200, 200), "teal").save(tmp_path / "wall.png")
    with pytest.raises(AppError, match="No face was found"):
        paint(client, tmp_path / "wall.png")
