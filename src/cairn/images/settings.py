"""Where downloads come from on this machine. Nothing here enters a lock, a tag or an image."""

from __future__ import annotations

import configparser
import contextlib
import functools
import os
import re
import ssl
import subprocess
import sys
import threading
from pathlib import Path

from cairn.files import read_text
from cairn.findings import InputError, MachineError, error
from cairn.paths import expand_home

OFF = "off"
_ONE_ASKS = threading.Lock()  # Downloads run in threads, and finding uv is not safe in several at once.


def mirrored(address: str) -> str | None:
    """Replace the longest matching prefix of $CAIRN_MIRRORS. Return None where the mirror is `off`."""
    mirrors = {}
    for entry in os.environ.get("CAIRN_MIRRORS", "").replace(",", " ").split():
        prefix, _, mirror = entry.partition("=")
        if not prefix or not mirror:
            fix = "Write PREFIX=MIRROR, such as quay.io/ascend=registry.example.com/ascend."
            raise InputError(error("setting", f"{redact(entry)!r} is not a mirror.", "CAIRN_MIRRORS", fix))
        mirrors[prefix.rstrip("/")] = mirror.rstrip("/")
    for prefix in sorted(mirrors, key=len, reverse=True):
        if address == prefix or address.startswith((f"{prefix}/", f"{prefix}:")):
            return None if mirrors[prefix] == OFF else mirrors[prefix] + address[len(prefix) :]
    return address


def redact(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "***@", text)


def uv_program() -> str:
    import uv

    return uv.find_uv_bin()


def index_url() -> str:
    """Return the package index: Cairn's setting, else pip's, else whatever uv would use."""
    chosen = os.environ.get("CAIRN_INDEX_URL") or os.environ.get("PIP_INDEX_URL") or _pip_setting("index-url")
    with _ONE_ASKS:
        return (chosen or _index_of_uv()).rstrip("/")


def debian_mirror() -> str:
    return os.environ.get("CAIRN_DEBIAN_MIRROR", "").rstrip("/")


def registry() -> str:
    return os.environ.get("CAIRN_REGISTRY", "").rstrip("/")


def ca_bundle() -> str | None:
    for name in ("CAIRN_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "PIP_CERT"):
        if path := os.environ.get(name):
            if not Path(path).is_file():
                raise InputError(error("setting", f"{path} is not a file.", name, "Name a file of PEM certificates."))
            return str(Path(path).absolute())
    return _pip_setting("cert") or ssl.get_default_verify_paths().cafile


def tool_environment() -> dict[str, str]:
    """Return the environment for git and uv: the user's own, with the CA, and no prompt to hang on."""
    bundle = ca_bundle()
    trust = {"SSL_CERT_FILE": bundle, "GIT_SSL_CAINFO": bundle} if bundle else {}
    return {**os.environ, **trust, "GIT_TERMINAL_PROMPT": "0", "NO_COLOR": "1"}


def proxies() -> dict[str, str]:
    names = ("http_proxy", "https_proxy", "no_proxy")
    return {name: value for name in names if (value := os.environ.get(name) or os.environ.get(name.upper()))}


def _pip_setting(key: str) -> str | None:
    config = expand_home(os.environ.get("XDG_CONFIG_HOME") or "~/.config")
    folders = [Path("/etc"), expand_home("~/.pip"), config / "pip", Path(sys.prefix)]
    files = [folder / "pip.conf" for folder in folders]
    parser = configparser.RawConfigParser(strict=False)
    for path in filter(os.path.isfile, [*files, Path(os.environ.get("PIP_CONFIG_FILE", ""))]):
        with contextlib.suppress(configparser.Error, InputError):
            parser.read_string(read_text(path))
    return parser.get("install", key, fallback=None) or parser.get("global", key, fallback=None)


@functools.cache
def _index_of_uv() -> str:
    command = [uv_program(), "pip", "compile", "-", "--emit-index-url", "--offline", "--python", sys.executable]
    answer = subprocess.run(command, input="", capture_output=True, text=True, check=False)
    if found := re.search(r"^--index-url (\S+)", answer.stdout, re.MULTILINE):
        return found[1]
    evidence = answer.stderr.splitlines()[-3:]
    raise MachineError(error("no-index", "uv names no package index.", fix="Set CAIRN_INDEX_URL.", evidence=evidence))
