"""A package index, a git server and a registry, all on loopback."""

import contextlib
import hashlib
import http.server
import os
import shutil
import socket
import subprocess
import threading
import time
from urllib.parse import quote, unquote, urlsplit

import pytest


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def daemon(command, port):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        for _ in range(600):
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            assert process.poll() is None, f"{command[0]} ended"
            time.sleep(0.05)
        yield
    finally:
        process.terminate()
        process.wait()


class Index(http.server.ThreadingHTTPServer):
    """Serves /<index>/<project>/ and /files/<name>, with ranges. It also answers as a proxy."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.projects, self.files, self.requests = {}, {}, []
        self.altered, self.cut_after, self.ranges, self.before_reply = {}, None, True, lambda: None

    def add(self, project, name, data, index="simple"):
        self.projects.setdefault((index, project), {})[name] = hashlib.sha256(data).hexdigest()
        self.files[name] = data

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that hangs up is no news."""


class _Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_HEAD(self):
        self.reply(405, b"")  # The client then takes the whole file.

    def do_GET(self):
        index = self.server
        index.requests.append((self.path, self.headers.get("Range")))
        folder, _, name = unquote(urlsplit(self.path).path).strip("/").partition("/")
        if (folder, name) in index.projects:
            files = index.projects[folder, name].items()
            links = (f'<a href="/files/{quote(file)}#sha256={digest}">{file}</a>' for file, digest in files)
            self.reply(200, "".join(links).encode(), "text/html")
        elif folder == "files" and name in index.files:
            index.before_reply()
            data, wanted = index.altered.get(name, index.files[name]), self.headers.get("Range")
            start = int(wanted[6:].partition("-")[0]) if wanted and index.ranges else 0
            self.reply(416 if start >= len(data) else 206 if start else 200, data[start:], cut=index.cut_after)
        else:
            self.reply(404, b"")

    def reply(self, status, body, kind="application/octet-stream", cut=None):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body[:cut])


class GitServer:
    def __init__(self, folder, port):
        self.folder, self.url = folder, f"git://127.0.0.1:{port}"

    def git(self, name, *words):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        command = ["git", *identity, "-C", self.folder / f"{name}.git", *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, name, files, submodules=None):
        """Add a commit to the repository's branch `main`, and return its hash."""
        tree = self.folder / f"{name}.git"
        tree.mkdir(exist_ok=True)
        self.git(name, "init", "--quiet", "--initial-branch=main")
        for path, text in files.items():
            (tree / path).parent.mkdir(parents=True, exist_ok=True)
            (tree / path).write_text(text)
            self.git(name, "add", path)
        for path, commit in (submodules or {}).items():
            self.git(name, "update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
        self.git(name, "commit", "--quiet", "--message=Change")
        return self.git(name, "rev-parse", "HEAD")


@contextlib.contextmanager
def git_server(folder):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    port = free_port()
    programs = subprocess.run(["git", "--exec-path"], capture_output=True, text=True, check=True).stdout.strip()
    options = ["--listen=127.0.0.1", f"--port={port}", f"--base-path={folder}", "--export-all"]
    with daemon([os.path.join(programs, "git-daemon"), *options], port):  # noqa: PTH118
        yield GitServer(folder, port)


@contextlib.contextmanager
def registry(folder):
    if not shutil.which("docker-registry"):
        pytest.skip("docker-registry is not installed")
    port = free_port()
    config = folder / "registry.yml"
    config.write_text(
        f"version: 0.1\nhttp: {{addr: '127.0.0.1:{port}'}}\nstorage: {{filesystem: {{rootdirectory: '{folder}'}}}}\n"
    )
    with daemon(["docker-registry", "serve", config], port):
        yield f"127.0.0.1:{port}"
