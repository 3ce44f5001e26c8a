"""An image against the host that is to run it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from cairn.engine import inspect_image
from cairn.findings import Finding, error
from cairn.host.survey import Survey
from cairn.runtimes.containers import variables
from cairn.stack import ARCH_BY_ALIAS

if TYPE_CHECKING:
    from docker import DockerClient


def _built_for(attributes: Mapping[str, Any]) -> str | None:
    """Cairn's images carry a label; vllm-ascend's and verl's name the chip in a variable."""
    config = attributes.get("Config") or {}
    if chip := (config.get("Labels") or {}).get("cairn.chip"):
        return str(chip)
    soc = variables(config.get("Env")).get("SOC_VERSION", "").lower()
    return "a2" if soc.startswith("ascend910b") else "a3" if soc.startswith("ascend910_93") else None


def image_findings(client: DockerClient, info: Mapping[str, Any], image: str, survey: Survey) -> list[Finding]:
    """Nothing for an image that the host does not have yet."""
    if (attributes := inspect_image(client, image)) is None:
        return []
    findings, where = [], survey.machine.where
    chip, cpu = _built_for(attributes), ARCH_BY_ALIAS.get(attributes.get("Architecture", ""))
    if chip and survey.family and chip != survey.family:
        message = f"The image {image} is compiled for {chip.upper()}, but this host has {survey.family.upper()} chips."
        findings.append(error("wrong-chip", message, where, f"Build one with `cairn build --chip {survey.family}`."))
    if cpu and cpu != info.get("Architecture", cpu):
        message = f"The image {image} is for {cpu}, but this host's CPU is {info['Architecture']}."
        findings.append(error("wrong-cpu", message, where, "Build the image on this host, or on one like it."))
    return findings
