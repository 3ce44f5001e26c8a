"""Probe images, and an sshd on loopback."""

import contextlib
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def docker_client():
    from cairn.engine import connect

    with contextlib.closing(connect(timeout=300)) as client:
        yield client


@pytest.fixture(scope="session")
def derive_image(docker_client):
    """An image with Dockerfile instructions and files on top of another. All are removed after the tests."""
    import io
    import tarfile

    tags = []

    def derive(base, changes=(), programs=None):
        container = docker_client.containers.create(base, ["true"])
        try:
            with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as files:
                for name, text in (programs or {}).items():
                    member = tarfile.TarInfo(name)
                    member.size, member.mode = len(text.encode()), 0o755
                    files.addfile(member, io.BytesIO(text.encode()))
            container.put_archive("/", archive.getvalue())
            tags.append(f"cairn-probe:{os.getpid()}-{len(tags)}")
            container.commit(*tags[-1].split(":"), changes="\n".join(changes) or None)
        finally:
            container.remove()
        return tags[-1]

    yield derive
    for tag in reversed(tags):
        docker_client.images.remove(tag)


@pytest.fixture(scope="session")
def probe_program():
    return (Path(__file__).parent / "probe.py").read_text()


@pytest.fixture(scope="session")
def base_image(derive_image):
    """Python and nothing else. A mock image is refused on devices, so the label is taken back."""
    from cairn.images import ensure_python_image

    return derive_image(ensure_python_image().tag, ["LABEL cairn.mock=false"])


@pytest.fixture(scope="session")
def probe_image(base_image, derive_image, probe_program):
    """Its `python` reports what the container was given, in place of training."""
    programs = {"probe/python": f"#!/usr/bin/env python3\n{probe_program}"}
    return derive_image(
        base_image,
        ["ENV PATH=/probe:/usr/local/bin:/usr/bin:/bin", 'ENTRYPOINT ["env"]'],
        programs,
    )


@pytest.fixture
def ssh_hosts(make_host, tmp_path):
    """Two stand-in hosts, npu0 and npu1, behind one sshd on loopback: each name's key sets its own root folder."""
    sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip("sshd is not installed")
    folder, hosts = tmp_path / "ssh", [make_host(), make_host()]
    folder.mkdir()
    for key in ("server", "npu0", "npu1"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    public = {key: (folder / f"{key}.pub").read_text() for key in ("server", "npu0", "npu1")}
    keys = "".join(f'environment="CAIRN_HOST_ROOT={host.root}" {public[f"npu{n}"]}' for n, host in enumerate(hosts))
    passed = " ".join(f'"{name}={os.environ[name]}"' for name in ("PATH", "DOCKER_HOST") if name in os.environ)
    files = {
        "authorized": keys,
        "known": f"[127.0.0.1]:{port} {public['server']}",
        "sshd_config": f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/server\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {folder}/authorized\nPermitUserEnvironment yes\nPasswordAuthentication no\n"
        f"KbdInteractiveAuthentication no\nSetEnv {passed} HOME={folder}\n",
        "config": f"HostName 127.0.0.1\nPort {port}\nUserKnownHostsFile {folder}/known\nIdentitiesOnly yes\n"
        f"IdentityFile {folder}/%n\nBatchMode yes\nKexAlgorithms curve25519-sha256\n",
        # A port on the command line would override the file's, and lead to a server that is not this test's.
        "ssh": f'#!/bin/sh\ncase " $* " in *" -p {port} "*) ;; *" -p "*) echo wrong port >&2; exit 255;; esac\n'
        f'exec {shutil.which("ssh")} -F {folder}/config "$@"\n',
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    (folder / "ssh").chmod(0o755)
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # sshd demands it of root
    server = subprocess.Popen([sshd, "-D", "-f", folder / "sshd_config", "-E", folder / "log"])
    try:
        while not (folder / "log").exists() or "listening" not in (folder / "log").read_text():
            assert server.poll() is None, (folder / "log").read_text()
            time.sleep(0.05)
        # This machine itself has no device, so whatever is found was found over ssh.
        yield hosts, {"PATH": f"{folder}:{os.environ['PATH']}", "CAIRN_HOST_ROOT": str(folder)}
    finally:
        server.terminate()
        server.wait()


@pytest.fixture
def wait_for():
    def wait(condition, process=None):
        deadline = time.monotonic() + 180
        while not (found := condition()):
            assert process is None or process.poll() is None, process.communicate()
            assert time.monotonic() < deadline
            time.sleep(0.1)
        return found

    return wait
