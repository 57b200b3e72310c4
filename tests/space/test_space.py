"""The assembled Space, on the real `spaces` package and a mock of ZeroGPU's scheduler."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from huggingface_hub import HfApi, SpaceCard

from ctlgan_hub import load_style
from ctlgan_hub.cli import main
from space.disk import ARTWORKS, EXAMPLES
from tests.support.hub_server import hub  # noqa: F401

# With no GPU here, the two calls that would open one in the worker do nothing.
START = """
import sys, runpy
from space import studio, services, training
import spaces.zero.torch, ctlgan_hub
order = list(sys.modules)
spaces.zero.torch.init = spaces.zero.torch.move = lambda *_, **__: None
adapt, launch, vgg = training.adapt, studio.launch, services.Vgg
training.adapt = lambda art, **settings: adapt(art, **settings, preset="?" if len(art) > 1 else "default")
studio.launch = lambda: launch(vgg=sys.argv[1], steps=2)
services.Vgg = lambda source: print("preloaded", type(vgg(source)).__name__)
print(ctlgan_hub.__file__, studio.__file__, order.index("spaces.zero.torch") < order.index("diffusers.utils"))
runpy.run_path("app.py")
"""


class Scheduler(BaseHTTPRequestHandler):
    def do_POST(self):
        address = urlsplit(self.path)
        self.server.calls.append((address.path, dict(parse_qsl(address.query))))
        body = json.dumps({"idle": False, "nvidiaIndex": 0, "nvidiaUUID": "", "allowToken": "yes"}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def scheduler():
    with ThreadingHTTPServer(("127.0.0.1", 0), Scheduler) as server:
        server.calls = []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_space_starts_and_teaches_on_zero_gpu_and_leaves_no_file_when_it_is_ended(scheduler, vgg_file, tmp_path):
    main(["space", "--folder", str(tmp_path)])
    (cgroup := tmp_path / "cgroup").write_text("0::/space\n")
    environment = os.environ | {
        "PYTHONUNBUFFERED": "1",
        "CUDA_VISIBLE_DEVICES": "",
        "GRADIO_TEMP_DIR": str(files := tmp_path / "files"),
        "SPACES_ZERO_GPU": "true",
        "SPACES_ZERO_DEVICE_API_URL": f"http://127.0.0.1:{scheduler.server_port}",
        "ZEROGPU_OFFLOAD_DIR": str(tmp_path / "offload"),
        "ZEROGPU_PROC_SELF_CGROUP_PATH": str(cgroup),
        "ZEROGPU_MMAP_AUTOPRUNE_PATTERN": str(tmp_path / "nothing"),
    }
    options = {"cwd": tmp_path, "env": environment, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", START, vgg_file], **options) as server:
        try:
            assert re.fullmatch(rf"({re.escape(str(tmp_path))}\S+ ){{2}}True\n", server.stdout.readline())
            assert server.stdout.readline() == "preloaded Vgg\n"
            url = next(match[0] for line in server.stdout if (match := re.search(r"http://127\.0\.0\.1:\d+", line)))
            client = Client(url, verbose=False, analytics_enabled=False, headers={"X-IP-Token": "a.e30.b"})
            photo, artwork = handle_file(EXAMPLES / "astronaut.jpg"), handle_file(ARTWORKS / "vermeer.jpg")
            assert client.predict(photo, size=64, api_name="/stylize") and client.predict(
                photo, svg=False, api_name="/draw"
            )
            assert [path for path, _ in scheduler.calls] == ["/startup-report"]

            _, _, name, file = client.submit([artwork], photo, "mine", 60, api_name="/teach").result(100)
            assert name == "mine" and load_style(file).facts["recipe"]["steps"] == 2
            with pytest.raises(AppError, match=r"preset.*default"):
                client.submit([artwork] * 2, photo, "mine", 10, api_name="/teach").result(100)
            leases = [query for path, query in scheduler.calls if path == "/schedule"]
            assert [(x["durationSeconds"], x["token"]) for x in leases] == [("75", "a.e30.b"), ("25", "a.e30.b")]
            client.close()

            [folder] = files.glob("ctlgan-app-*")
            assert folder.stat().st_mode & 0o777 == 0o700 and list(folder.rglob("astronaut.jpg"))
            server.terminate()
            assert server.wait(60) == 128 + signal.SIGTERM and not folder.exists()
        finally:
            os.killpg(server.pid, signal.SIGKILL)  # with its workers


def test_a_space_can_ask_for_zero_gpu_and_its_sign_in_cannot_delete_repos(hub, monkeypatch):
    asked, create = [], HfApi.create_repo
    monkeypatch.setattr(HfApi, "create_repo", lambda *given, **named: asked.append(named) or create(*given, **named))
    main(["space", "ann/studio", "--zero-gpu"])
    assert asked[0]["space_hardware"] == "zero-a10g"
    card = SpaceCard(hub.repos["ann/studio"].files()["README.md"].decode())
    assert card.data.to_dict()["hf_oauth_scopes"] == ["contribute-repos"]
