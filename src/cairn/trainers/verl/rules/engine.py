"""The options that verl passes to vLLM: for the rollout, the teachers and the reward model."""

from __future__ import annotations

import contextlib

from cairn.checks.context import Setting
from cairn.checks.vllm_flags import check_vllm_options
from cairn.trainers.verl.rules.context import RuleContext, Unknown
from cairn.trainers.verl.rules.distillation import teachers
from cairn.trainers.verl.settings import ROLLOUT

_PASSED_ON = (
    *("dtype", "load_format", "max_model_len", "max_num_seqs", "max_num_batched_tokens", "logprobs_mode"),
    *("gpu_memory_utilization", "scheduling_policy"),
)
_KEYS = {**{name: name for name in _PASSED_ON}, "tensor_parallel_size": "tensor_model_parallel_size"}


def _sections(context: RuleContext) -> list[str]:
    sections = [ROLLOUT, *(f"{teacher}inference." for teacher in teachers(context).values())]
    if context["reward.reward_model.enable"]:
        sections.append(context.name("reward.reward_model.rollout") + ".")
    return [section for section in sections if context[section + "name"] == "vllm"]


def _check_section(context: RuleContext, section: str) -> None:
    extra, sizes = section + "engine_kwargs.vllm.", section + "cudagraph_capture_sizes"
    own: dict[str, dict[tuple[str, ...], str]] = {}  # option -> path in its value -> key
    for key, value in context.below(extra).items():
        name, *path = key.split(".")
        if value is not None or path:
            own.setdefault(name, {})[tuple(path)] = extra + key
    if context[sizes] and not context.release.since("0.9.0"):
        own["cuda_graph_sizes"] = {(): sizes}
    options: dict[str, list[tuple[tuple[str, ...], Setting]]] = {}
    usual: dict[str, dict[tuple[str, ...], str]] = {name: {(): section + key} for name, key in _KEYS.items()}
    for name, parts in (usual | own).items():
        with contextlib.suppress(Unknown):
            options[name] = [(path, context.setting(key)) for path, key in parts.items()]
    fix = f"Give the sizes as {extra}compilation_config.cudagraph_capture_sizes."
    check_vllm_options(context.check, options, {"cuda_graph_sizes": fix})


def vllm_takes_the_options(context: RuleContext) -> None:
    for section in _sections(context) if "vllm" in context.check.stack.versions else ():
        _check_section(context, section)


RULES = (vllm_takes_the_options,)
