from __future__ import annotations

import re

from cairn.docker_client import inspect_image, is_podman, is_rootless
from cairn.doctor.results import Check, Host
from cairn.findings import error, warning
from cairn.host.image import image_findings
from cairn.host.occupancy import ASCEND_RUNTIME
from cairn.images import Image
from cairn.runtimes.containers import variables
from cairn.versions import at_least

_OLDEST_DOCKER = "18.09"  # the first with BuildKit and ssh:// addresses


def docker_check(host: Host) -> Check:
    version = str(host.info.get("ServerVersion", ""))
    runtime = ", with the Ascend runtime" if ASCEND_RUNTIME in (host.info.get("Runtimes") or ()) else ""
    findings = []
    if podman := is_podman(host.info):
        message = "Podman answers in Docker's place. Cairn's builds and runs are tested only with Docker."
        fix = "Install catatonit, which runs need, and try `cairn run --mock`. Or use --runtime local in a container."
        findings.append(warning("podman", message, host.where, fix))
    elif not at_least(version, _OLDEST_DOCKER):
        findings.append(
            error("old-docker", f"Docker {version} is older than {_OLDEST_DOCKER}.", host.where, "Upgrade it.")
        )
    if is_rootless(host.info):
        name = "Podman" if podman else "Docker"
        message = f"{name} is rootless, so a container cannot join the group that owns the devices."
        findings.append(warning("rootless-docker", message, host.where, f"Use the system's {name}."))
    return Check("docker", f"Podman {version}{runtime}" if podman else f"{version}{runtime}", findings)


def image_check(host: Host, name: str) -> Check:
    if host.client is None:
        return Check.blocked("image", "no Docker")
    if (attributes := inspect_image(host.client, name)) is None:
        fix = "Pull or load it." if host.options.flags.image else "`cairn run` builds it; `cairn build` does so now."
        return Check.unexamined("image", f"{name} is not on this host", fix, host.where)
    findings, config = image_findings(host.client, host.info, name, host.host_info), attributes.get("Config") or {}
    libraries = variables(config.get("Env")).get("LD_LIBRARY_PATH", "")
    if host.host_info.ids and not config.get("Entrypoint") and not re.search(r"ascend-toolkit|/cann", libraries):
        message = f"Nothing loads CANN in {name}: it has no entrypoint, and CANN is not in its LD_LIBRARY_PATH."
        fix = "Give it an entrypoint that sources set_env.sh, or use Cairn's image. --deep tries it."
        findings.append(warning("cann-not-loaded", message, host.where, fix))
    if (image := Image.from_inspection(name, attributes)).stand_in or image.mock:
        message = f"{name} holds a stand-in for CANN and cannot drive a device."
        findings.append(error("stand-in-image", message, host.where, "Build the real one with `cairn build`."))
    return Check("image", name, findings)
