"""The one place that makes a Docker SDK client."""

from __future__ import annotations

import os
import shutil
from typing import TYPE_CHECKING

from cairn.findings import MachineError, error

if TYPE_CHECKING:
    from docker import DockerClient

_PROBE_SECONDS = 20


def connect(host: str | None = None, timeout: int | None = 60) -> DockerClient:
    """A client whose engine has answered.

    `host` is an address such as ssh://user@node; without it the engine is the one that `docker` itself would use.
    `timeout` bounds each later call; None lifts the bound, for loads and commits.
    """
    import docker

    try:
        if host:
            client = docker.DockerClient(host, timeout=_PROBE_SECONDS, use_ssh_client=host.startswith("ssh://"))
        else:
            over_ssh = os.environ.get("DOCKER_HOST", "").startswith("ssh://")
            client = docker.from_env(timeout=_PROBE_SECONDS, use_ssh_client=over_ssh)
    except (docker.errors.DockerException, OSError) as problem:
        raise _unreachable(host or os.environ.get("DOCKER_HOST"), problem) from None
    client.api.timeout = timeout  # type: ignore[assignment]
    return client


def reachable() -> bool:
    try:
        connect().close()
    except MachineError:
        return False
    return True


def _unreachable(host: str | None, problem: Exception) -> MachineError:
    text = str(problem)
    if "Permission" in text:
        cause = "this user may not open its socket"
        fix = "Join the docker group (sudo usermod -aG docker $USER) and log in again."
    elif "paramiko" in text:
        cause, fix = "the Docker SDK needs paramiko for ssh:// addresses", "pip install paramiko"
    elif host:
        cause, fix = "nothing answers there", "Start the engine, or correct the address (DOCKER_HOST)."
    elif shutil.which("docker"):
        cause, fix = "the engine is not running", "Start it: sudo systemctl start docker."
    else:
        cause, fix = "it is not installed", "Install Docker Engine: https://docs.docker.com/engine/install/"
    place = f" at {host}" if host else ""
    fix += " A mock run needs no Docker with --runtime local."
    return MachineError(error("no-docker", f"Docker cannot be reached{place}: {cause}.", fix=fix))
