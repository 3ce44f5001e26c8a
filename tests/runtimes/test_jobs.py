"""Both runtimes, with short programs."""

import os
import secrets
import sys
from pathlib import Path

import psutil
import pytest
from fixtures.watching import wait_for
from hypothesis import given
from hypothesis import strategies as st

from cairn.plan import Mount, Node, Plan
from cairn.runtimes.base import Handle
from cairn.runtimes.local_job import LocalJob, exposure
from cairn.runtimes.log_writer import redacted


class Bench:
    def __init__(self, runtime, folder):
        self.runtime, self.folder, self.log = runtime, folder, folder / "run.log"
        self.handle = Handle(secrets.token_hex(6), "test", folder, [None], [self.log], [0], ["TOKEN"])
        self.log.touch()

    def job(self):
        if self.runtime == "local":
            return LocalJob(self.handle, Path(sys.executable), isolate=exposure() is None)
        from cairn.runtimes.docker_job import DockerJob

        return DockerJob(self.handle)

    def start(self, code, *arguments):
        image = ""
        if self.runtime == "docker":
            from cairn.images import ensure_image
            from cairn.stack import resolve_stack

            image = ensure_image(resolve_stack("verl", "8.x"), mock=True).tag
        place = str(self.folder)
        argv, mounts = ("python", "-u", "-c", code, *arguments), (Mount(place, place, read_only=False),)
        job = self.job()
        job.start(Plan(image, argv, {}, mounts, (Node(),), place, "none", 1 << 26, mock=True), {"TOKEN": "hunter2!"})
        return job

    def finish(self, job):
        job.follow()
        ended = wait_for(lambda: job.exits()[0], seconds=60)
        job.close()
        return ended.code, self.log.read_text()


@pytest.fixture(params=["local", pytest.param("docker", marks=pytest.mark.docker)])
def bench(request, tmp_path):
    bench = Bench(request.param, tmp_path)
    yield bench
    bench.job().close()


def test_words_arrive_as_written_and_the_exit_code_comes_back(bench):
    word = "a b, 'c' \"d\" ${e} $(touch f); 中文"
    assert bench.finish(bench.start("import sys; print(sys.argv[1]); sys.exit(7)", word)) == (7, word + "\n")


def test_secrets_reach_the_job_but_not_its_log(bench):
    code = "import os; print(len(os.environ['TOKEN']), os.environ['TOKEN'])"
    assert bench.finish(bench.start(code)) == (0, "8 [secret]\n")


def test_a_mock_job_has_loopback_alone_and_its_files_are_the_users(bench):
    if bench.runtime == "local" and exposure():
        pytest.skip("network namespaces are denied")
    code = (
        "import socket; server = socket.create_server(('127.0.0.1', 0));"
        "socket.create_connection(server.getsockname());"
        "open('made', 'w'); print(len(open('/proc/net/route').readlines()[1:]))"
    )
    assert bench.finish(bench.start(code)) == (0, "0\n")
    assert (bench.folder / "made").stat().st_uid == os.getuid()


def test_a_job_is_found_again_from_its_handle(bench):
    bench.start("import os, time; print('early')\nwhile not os.path.exists('go'): time.sleep(0.05)\nprint('late')")
    again = bench.job()
    assert again.exits() == [None]
    (bench.folder / "go").touch()
    assert bench.finish(again) == (0, "early\nlate\n")


def test_closing_ends_even_a_daemon_that_ignores_sigterm(bench):
    code = (
        "import os, signal, time\n"
        "if not os.fork():\n"
        "    os.setsid(); signal.signal(signal.SIGTERM, signal.SIG_IGN); os.fork() and os._exit(0); print('up')\n"
        "time.sleep(600)"
    )
    job = bench.start(code, bench.handle.token)
    job.follow()
    wait_for(bench.log.read_text, seconds=60)

    def alive():
        return [p for p in psutil.process_iter(["cmdline"]) if bench.handle.token in (p.info["cmdline"] or ())]

    assert len(alive()) >= 2
    job.close()
    assert alive() == []
    assert bench.job().exits()[0].code is None


@given(st.lists(st.sampled_from([b"hunter2!", b"hunt", b"er2!", b"x", b"\n"])), st.integers(1, 9))
def test_redaction_does_not_depend_on_chunks(parts, size):
    text = b"".join(parts)
    chunks = [text[start : start + size] for start in range(0, len(text), size)]
    assert b"".join(redacted(chunks, ["hunter2!"])) == text.replace(b"hunter2!", b"[secret]")
