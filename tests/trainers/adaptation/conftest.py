import pytest


@pytest.fixture(scope="session")
def quick(tiny_base, vgg_file):
    return {"base": tiny_base, "vgg": vgg_file, "progress": False}
