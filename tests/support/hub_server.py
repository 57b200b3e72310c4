"""A Hub on loopback, with as much of the API as the real client uses to push, tag and pull."""

import base64
import hashlib
import json
import re
import tempfile
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
import yaml
from hf_xet import hash_files
from huggingface_hub import constants

ROUTE = re.compile(r"(?:/api/(?:model|space)s|/spaces)?/([^/]+/[^/]+?)(?:\.git)?(?:/([^/]+)(?:/([^/]+)(?:/(.+))?)?)?")


def entry(path, data, xet_only=False):
    """A file as the Hub lists it: weights under their SHA-256 or their Xet hash, and the rest under git's hash."""
    listed = {"type": "file", "path": path, "size": len(data)}
    if not path.endswith(".safetensors"):
        return listed | {"oid": hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()}
    lfs = {"oid": hashlib.sha256(data).hexdigest(), "size": len(data), "pointerSize": 130}
    listed["oid"] = hashlib.sha1(lfs["oid"].encode()).hexdigest()
    if not xet_only:
        return listed | {"lfs": lfs}
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(data)
        return listed | {"xetHash": hash_files([file.name])[0].hash}


@dataclass
class Repo:
    private: bool
    commits: dict = field(default_factory=lambda: {"0" * 40: {}})
    refs: dict = field(default_factory=lambda: {"main": "0" * 40})
    gated: bool = False
    messages: list = field(default_factory=list)

    def files(self, revision="main"):
        return self.commits[self.refs.get(revision, revision)]

    def commit(self, files):
        sha = hashlib.sha1(f"{id(self)} {len(self.commits)}".encode()).hexdigest()
        self.commits[sha], self.refs["main"] = files, sha
        return sha


class Hub(ThreadingHTTPServer):
    """The token `hf_ann` owns the repos under `ann/`. While `broken`, large uploads are cut off.

    `role` is every token's, `orgs` are every user's, and `card_fault` is the reason that every card is rejected for.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.blobs, self.tokens, self.served, self.broken = {}, {}, set(), [], False
        self.role, self.orgs, self.card_fault, self.xet_only = "write", [], None, False


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, body, status=200, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def refuse(self, status, code=""):
        self.reply({"error": code or "refused"}, status, {"X-Error-Code": code})

    def respond(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        user = self.headers.get("Authorization", "").removeprefix("Bearer hf_")
        hub.tokens.add(user)
        if path == "/api/whoami-v2":
            known = {"name": user, "orgs": [{"name": x} for x in hub.orgs], "auth": {"accessToken": {"role": hub.role}}}
            return self.refuse(401) if user == "expired" else self.reply(known)
        if path == "/api/validate-yaml":
            if hub.card_fault:
                return self.reply({"errors": [{"message": hub.card_fault}]}, 400)
            return self.reply({}, 200 if yaml.safe_load(json.loads(body)["content"].split("---\n")[1]) else 400)
        if path == "/api/repos/create":
            return self.create(json.loads(body), user)
        if path.startswith("/blobs/"):
            if hub.broken:
                return self.refuse(400, "the upload was cut off")
            hub.blobs[hashlib.sha256(body).hexdigest()] = body
            return self.reply({})
        name, action, revision, rest = ROUTE.fullmatch(path).groups()
        repo, owner = hub.repos.get(name), name.startswith(f"{user}/")
        if repo is None or (repo.private and not owner):
            return self.refuse(404 if user else 401, "RepoNotFound")
        if (self.command == "POST" or action == "auth-check") and not owner:
            return self.refuse(403)
        if action == "auth-check":
            return self.reply({})
        if repo.gated and action == "resolve" and not owner:
            return self.refuse(403, "GatedRepo")
        if action == "info":
            upload = {"upload": {"href": f"{hub.url}/blobs/new"}}
            return self.reply({"objects": [x | {"actions": upload} for x in json.loads(body)["objects"]]})
        sha = repo.refs.get(revision or "main", revision)
        if sha not in repo.commits:
            return self.refuse(404, "RevisionNotFound")
        return getattr(self, f"on_{action or 'revision'}")(name, repo, sha, rest or body)

    do_GET = do_HEAD = do_POST = do_PUT = respond

    def create(self, wish, user):
        name = f"{wish['organization']}/{wish['name']}"
        if wish["organization"] != user:
            return self.refuse(403)
        status = 409 if name in self.server.repos else 200
        self.server.repos.setdefault(name, Repo(wish.get("private") or wish.get("visibility") == "private"))
        return self.reply({"url": f"{self.server.url}/{'spaces/' * (wish.get('type') == 'space')}{name}"}, status)

    def on_revision(self, name, repo, sha, _):
        siblings = [{"rfilename": path} for path in repo.files(sha)]
        self.reply({"id": name, "sha": sha, "private": repo.private, "siblings": siblings})

    def on_tree(self, name, repo, sha, _):
        self.reply([entry(*file, self.server.xet_only) for file in repo.files(sha).items()])

    def on_refs(self, name, repo, sha, _):
        tags = [{"name": x, "ref": f"refs/tags/{x}", "targetCommit": y} for x, y in repo.refs.items() if x != "main"]
        self.reply({"branches": [], "converts": [], "tags": tags})

    def on_tag(self, name, repo, sha, body):
        tag = json.loads(body)["tag"]
        self.reply({}, 409 if tag in repo.refs else 200)
        repo.refs.setdefault(tag, sha)

    def on_preupload(self, name, repo, sha, body):
        modes = {
            x["path"]: "lfs" if x["path"].endswith(".safetensors") else "regular" for x in json.loads(body)["files"]
        }
        self.reply({"files": [{"path": p, "uploadMode": mode, "shouldIgnore": False} for p, mode in modes.items()]})

    def on_commit(self, name, repo, sha, body):
        files = dict(repo.files(sha))
        for line in map(json.loads, body.splitlines()):
            kind, value = line["key"], line["value"]
            if kind == "header":
                repo.messages.append((value["summary"], value["description"]))
            elif kind == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile":
                files[value["path"]] = self.server.blobs[value["oid"]]
            elif kind == "deletedFile":
                del files[value["path"]]
        sha = repo.commit(files)
        self.reply({"commitOid": sha, "commitUrl": f"{self.server.url}/{name}/commit/{sha}"})

    def on_resolve(self, name, repo, sha, path):
        if path not in repo.files(sha):
            return self.refuse(404, "EntryNotFound")
        data = repo.files(sha)[path]
        if self.command == "GET":
            self.server.served.append(f"{name}/{path}")
        listed = entry(path, data)
        etag = listed.get("lfs", listed)["oid"]
        return self.reply(data, headers={"ETag": f'"{etag}"', "X-Repo-Commit": sha})


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The real client, logged in as `ann`, with an empty cache and an empty Hub."""
    server = Hub()
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
    for name, value in {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": template,
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_XET": True,
        "HF_TOKEN_PATH": str(tmp_path / "token"),
        "HF_HUB_CACHE": str(tmp_path / "cache"),
    }.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", tmp_path / "assets")
    monkeypatch.setenv("HF_TOKEN", "hf_ann")
    yield server
    server.shutdown()
    server.server_close()
