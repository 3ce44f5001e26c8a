"""A plan's node as a container's settings, and one-off containers."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from cairn.findings import MachineError, error
from cairn.plan import Mount, Plan
from cairn.runtimes.base import node_environment

if TYPE_CHECKING:
    from docker import DockerClient


@contextlib.contextmanager
def engine_errors(doing: str, engine: str | None = None) -> Iterator[None]:
    from docker.errors import DockerException
    from requests import RequestException

    try:
        yield
    except (DockerException, RequestException) as fault:
        cause = getattr(fault, "explanation", None) or fault
        fix = "`cairn doctor` checks the engine, the devices and the driver's files."
        raise MachineError(error("docker", f"Docker could not {doing}: {cause}", engine or "", fix)) from None


def variables(entries: Sequence[str] | None) -> dict[str, str]:
    return {name: value for name, _, value in (entry.partition("=") for entry in entries or ())}


def owner(client: DockerClient) -> str:
    """The container user whose files belong to the caller. Under rootless Docker that is root."""
    rootless = any("rootless" in option for option in client.info().get("SecurityOptions") or ())
    return "0:0" if rootless else f"{os.getuid()}:{os.getgid()}"


def bind_mounts(mounts: Sequence[Mount]) -> list[Any]:
    from docker.types import Mount as DockerMount

    return [DockerMount(mount.target, mount.source, type="bind", read_only=mount.read_only) for mount in mounts]


def container_settings(client: DockerClient, plan: Plan, rank: int, secrets: Mapping[str, str]) -> dict[str, Any]:
    """Arguments for `containers.create`, but for name, labels and a network of the job's own."""
    from docker.types import DeviceRequest, LogConfig

    node = plan.nodes[rank]
    inherited = variables(client.images.get(plan.image).attrs["Config"].get("Env")) if plan.python_path else {}
    settings: dict[str, Any] = {
        "image": plan.image,
        "command": list(plan.command(rank)),
        "environment": {**node_environment(plan, rank, inherited), **secrets},
        "mounts": bind_mounts([*plan.mounts, *node.mounts]),
        "devices": [f"{device.source}:{device.target}:rwm" for device in node.devices],
        "group_add": [str(group) for group in node.groups],
        "user": owner(client),
        "working_dir": plan.workdir,
        "shm_size": plan.shm_bytes,
        "init": True,  # reaps Ray's orphans and passes signals on
        "privileged": plan.privileged,
        "runtime": node.runtime,
        # The engine's default may be a driver that cannot be read back, or one that rotates the start away.
        "log_config": LogConfig(type="json-file", config={"max-size": "100g", "max-file": "1"}),
    }
    if node.gpus:
        which: dict[str, Any] = {"device_ids": list(map(str, node.device_ids))} if node.device_ids else {}
        settings["device_requests"] = [DeviceRequest(capabilities=[["gpu"]], **(which or {"count": node.gpus}))]
    if plan.network != "internal":
        settings["network_mode"] = plan.network
    if plan.network == "none":
        settings["hostname"] = "localhost"  # the one name that resolves with no network
    return settings


def ask_python(
    client: DockerClient, image: str, code: str, arguments: Sequence[str] = (), mounts: Sequence[Mount] = ()
) -> tuple[int, str]:
    """Exit code and stdout of a short program in an image, with no network and no devices."""
    container = client.containers.create(
        image,
        ["-c", code, *arguments],
        entrypoint=["python"],
        mounts=bind_mounts(mounts),
        network_mode="none",
        user=owner(client),
        log_config={"type": "json-file"},  # type: ignore[arg-type]
    )
    try:
        container.start()
        status = container.wait(timeout=120)["StatusCode"]
        return status, container.logs(stderr=False).decode(errors="replace")
    finally:
        container.remove(force=True)
