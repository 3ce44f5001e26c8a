import json
import time

import psutil
import pytest


class Watcher:
    """Looks at runs from outside, as a user's script would."""

    def __init__(self, cairn):
        self.cairn = cairn

    def folders(self):
        return sorted((self.cairn.data / "runs").glob("[!.]*"))

    def record(self, folder):
        return json.loads((folder / "run.json").read_text())

    def until(self, condition, process=None, seconds=900):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert process is None or process.poll() is None, self.cairn.finish(process).stderr[-4000:]
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return value

    def start(self, *words, **options):
        """A started `cairn run` and its folder."""
        earlier = set(self.folders())
        process = self.cairn.start("run", *words, "--quiet", "--json", **options)
        return process, self.until(lambda: set(self.folders()) - earlier, process).pop()

    def until_logged(self, folder, text, process=None):
        self.until(lambda: text in (folder / "run.log").read_text(errors="replace"), process)

    def containers(self, folder):
        from cairn.engine import connect

        found = connect().containers.list(all=True, filters={"label": f"cairn.run={folder.name}"}, ignore_removed=True)
        return sorted(found, key=lambda container: container.name)

    def processes(self, folder):
        """Every process of a run works in the run's folder or names it, also inside a container."""
        described = psutil.process_iter(["cwd", "cmdline"])
        return [p for p in described if folder.name in f"{p.info['cwd']} {p.info['cmdline']}"]

    def assert_nothing_left(self, folder):
        if self.record(folder)["runtime"] == "docker":
            from cairn.engine import connect

            assert self.containers(folder) == []
            assert connect().networks.list(filters={"label": f"cairn.run={folder.name}"}) == []
        self.until(lambda: not self.processes(folder), seconds=5)  # a supervisor records the end just before its own


@pytest.fixture
def watcher(module_cairn):
    """The module's tests share a data root, so that the tiny model is generated once."""
    watcher = Watcher(module_cairn)
    yield watcher
    for folder in watcher.folders():
        if watcher.record(folder)["status"] == "running":
            module_cairn.start("stop", folder).communicate()
