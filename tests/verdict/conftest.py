import importlib.util
import json
from dataclasses import replace
from pathlib import Path

import pytest

from cairn.metrics import read_metrics
from cairn.recipe import Overrides, load_recipe
from cairn.runs import RunOptions
from cairn.runs.folder import create_run
from cairn.trainers.stacks import stack_for


@pytest.fixture(scope="session")
def simulation():
    spec = importlib.util.spec_from_file_location("simulation", Path(__file__).with_name("simulation.py"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def real_log(shared):
    return shared / "data/logs/verl-ppo-qwen2.5-0.5b-gsm8k.log"


@pytest.fixture
def read(tmp_path):
    def read(content, name="train.log"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_metrics(tmp_path / name)

    return read


def rising(steps, scale=1.0, **others):
    return {
        step: {"critic/score/mean": scale * (0.3 + step / 200 + step % 3 / 500), "perf/throughput": 100.0, **others}
        for step in range(1, steps + 1)
    }


@pytest.fixture
def write_log(tmp_path):
    """A JSON Lines file whose reward rises."""

    def write(name, steps=40, scale=1.0, **others):
        lines = (json.dumps({"step": step, "data": data}) for step, data in rising(steps, scale, **others).items())
        (tmp_path / name).write_text("\n".join(lines))
        return name

    return write


@pytest.fixture
def stored_run(cairn):
    """A finished run's folder, written by Cairn's own code, with made-up metrics."""

    def store(steps=40, scale=1.0, mock=True, status="passed", recipe="dapo_qwen3_8b", settings=(), **options):
        loaded = load_recipe(recipe, Overrides(set=tuple(settings)))
        stack = stack_for(loaded)
        run = create_run(cairn.data, replace(loaded, cann=stack.cann), stack, RunOptions(mock=mock, **options))
        run.record.status, run.record.ended = status, run.record.created
        timings = {"timing_s/gen": 2.0, "timing_s/update_actor": 1.0, "actor/perf/max_memory_allocated_gb": 3.0}
        run.store_metrics(rising(steps, scale, **timings))
        run.save()
        run.release()
        return run

    return store
