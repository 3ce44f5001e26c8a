"""The engine's command line. Options that only tune the real vLLM are taken as given, not checked."""

from __future__ import annotations

import argparse
import dataclasses
from types import SimpleNamespace
from typing import Any


class FlexibleArgumentParser(argparse.ArgumentParser):
    """Reads `serve MODEL` and then any `--flag [value]`."""

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        command, model, *words = args
        parsed = argparse.Namespace(subparser=command, model_tag=model)
        for word, following in zip(words, [*words[1:], "--"], strict=False):
            if word.startswith("--"):
                setattr(parsed, word[2:].replace("-", "_"), True if following.startswith("--") else following)
        return parsed


@dataclasses.dataclass
class AsyncEngineArgs:
    """The options that the mock engine acts on."""

    model: str
    worker_extension_cls: str
    dtype: str = "bfloat16"
    load_format: str = "auto"
    tensor_parallel_size: int = 1
    data_parallel_size: int = 1
    max_model_len: int = 0
    seed: int = 0

    @classmethod
    def from_cli_args(cls, args: argparse.Namespace) -> AsyncEngineArgs:
        given = [field for field in dataclasses.fields(cls) if hasattr(args, field.name)]
        values: dict[str, Any] = {f.name: (int if f.type == "int" else str)(getattr(args, f.name)) for f in given}
        return cls(**values)

    def create_engine_config(self, usage_context: object = None) -> SimpleNamespace:
        return SimpleNamespace(
            args=self,
            parallel_config=SimpleNamespace(),
            model_config=SimpleNamespace(),
            speculative_config=None,
            quant_config=None,
        )
