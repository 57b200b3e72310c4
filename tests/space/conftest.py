"""One server for all of these tests."""

import time
from types import SimpleNamespace

import pytest
from gradio_client import Client

from ctlgan_hub import load_style
from space import studio
from space.services import Services


@pytest.fixture(scope="package")
def services(vgg_file):
    return Services(vgg=vgg_file)


@pytest.fixture(scope="package")
def served(services, tmp_path_factory):
    """The app, with a folder of its own for its files."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADIO_TEMP_DIR", str(tmp_path_factory.mktemp("files")))
        patch.setattr(studio, "Services", lambda: services)
        page = studio.launch(block=False)
        yield page
        page.close()


@pytest.fixture(scope="module")
def visit(served):
    """Each call is a new visitor."""
    clients = []
    assert served.local_url.startswith("http://127.0.0.1:") and not served.analytics_enabled

    def connect():
        clients.append(Client(served.local_url, verbose=False, analytics_enabled=False))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()


@pytest.fixture(scope="package")
def woodcut():
    """Without its encoder, which is slow to save."""
    return load_style("woodcut").alone()


@pytest.fixture
def lessons_asked(services, woodcut, monkeypatch):
    """In place of training, which is slow, a lesson arrives at `woodcut` and lasts until it is stopped."""
    asked = []

    def adapt(pictures, on_step, **settings):
        asked.append(settings | {"pictures": pictures})
        while not on_step(SimpleNamespace(step=1, seconds=1, done=0.1, decoder=woodcut)):
            time.sleep(0.05)
        return woodcut

    monkeypatch.setattr("space.training.adapt", adapt)
    yield asked
    for visitor, lesson in list(services.lessons._running.items()):
        services.lessons.stop(visitor)
        assert lesson.ended.wait(60)
