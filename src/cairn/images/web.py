"""Makes HTTP requests with the user's CA and proxies, retries, and clear errors."""

from __future__ import annotations

import functools
import threading

import requests
from requests.adapters import HTTPAdapter, Retry

from cairn.findings import MachineError, error
from cairn.images import settings

TIMEOUT = (10, 180)  # to connect, and between bytes: a caching mirror may be slow to start a large file
PARALLEL = 8


def get(url: str, headers: dict[str, str], *, stream: bool = False) -> requests.Response:
    verify = settings.ca_bundle() or True
    return _session(threading.get_ident()).get(url, headers=headers, stream=stream, timeout=TIMEOUT, verify=verify)


@functools.lru_cache(maxsize=4 * PARALLEL)
def _session(_thread: int) -> requests.Session:
    session = requests.Session()
    retry = Retry(total=4, connect=1, other=0, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504))
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session


def mirror_of(what: str, url: str) -> str:
    """Return the address to ask for `what`, or refuse if its mirror is off."""
    if address := settings.mirrored(url):
        return address
    raise unreachable(what, url, "CAIRN_MIRRORS turns it off")


def unreachable(what: str, url: str, problem: Exception | str) -> MachineError:
    fix = "Check the network, or name a mirror in CAIRN_INDEX_URL or CAIRN_MIRRORS. Then try again."
    if isinstance(problem, requests.exceptions.SSLError):
        cause, fix = "its certificate is not trusted", "Name your private CA's file in CAIRN_CA_BUNDLE."
    elif isinstance(problem, requests.exceptions.ProxyError):
        cause, fix = "the proxy does not answer", "Check https_proxy and http_proxy."
    elif isinstance(problem, requests.HTTPError) and problem.response is not None:
        cause = f"it answers {problem.response.status_code} {problem.response.reason}"
    elif isinstance(problem, (requests.ConnectionError, requests.Timeout)):
        cause = "nothing answers, or the connection broke"
    else:
        cause = str(problem)
    return MachineError(error("download", settings.redact(f"Cannot get {what} from {url}: {cause}."), fix=fix))
