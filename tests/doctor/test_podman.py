"""`doctor` on a host that has Podman in place of Docker."""

import contextlib
import json
import re

import pytest
from fixtures.debian import with_packages
from fixtures.watching import wait_for

from cairn.docker_client import connect
from cairn.findings import MachineError


@pytest.mark.parametrize(
    ("programs", "said"),
    [
        ({"podman": ""}, "has Podman"),
        ({"podman": "", "docker": "echo podman version 4.3.1"}, "has Podman"),
        ({"podman": "", "docker": "echo Docker version 28.2.2"}, "the daemon is not running"),
        ({}, "it is not installed"),
    ],
)
def test_no_socket_answers(tmp_path, monkeypatch, programs, said):
    for name, line in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)

    def absent(**_):
        raise FileNotFoundError

    monkeypatch.setattr("docker.from_env", absent)
    monkeypatch.setattr("cairn.docker_client.endpoint_of", lambda _: None)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MachineError, match=said):
        connect()


@pytest.mark.docker
@pytest.mark.full
def test_the_real_podman_is_named(cairn, tmp_path_factory, docker_client, base_image):
    socket = tmp_path_factory.mktemp("s") / "podman.sock"
    env = {"DOCKER_HOST": f"unix://{socket}"}
    assert "podman.socket" in cairn("doctor", env=env).stdout
    with contextlib.ExitStack() as scope:
        service = docker_client.containers.run(
            scope.enter_context(with_packages(base_image, "podman", "crun")),
            ["podman", "--storage-driver=vfs", "system", "service", "--time=0", "unix:///s/podman.sock"],
            volumes=[f"{socket.parent}:/s"],
            network_mode="none",
            cap_add=["SYS_ADMIN"],
            security_opt=["seccomp=unconfined"],
            detach=True,
        )
        scope.callback(service.remove, force=True)
        wait_for(socket.exists, seconds=180)
        service.exec_run(["chmod", "666", "/s/podman.sock"])
        result = cairn("doctor", "--json", "--report", "report.json", env=env).json
    (check,) = (check for check in result["checks"] if check["name"] == "docker")
    assert check["status"] == "warning" and re.fullmatch(r"Podman [\d.]+", check["summary"])
    assert {finding["code"] for finding in result["findings"]} & {"podman", "old-docker"} == {"podman"}
    assert "BuildahVersion" in json.loads((cairn.folder / "report.json").read_text())["hosts"][0]["engine"]
