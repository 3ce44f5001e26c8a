"""Finds the features that a recipe turns on, and marks or refuses those that the mock cannot run."""

from __future__ import annotations

from cairn.trainers.mock_edits import never
from cairn.trainers.slime.flags import is_mindspeeds
from cairn.trainers.slime.mock.edits import Edits
from cairn.trainers.slime.settings import REPLAY, VIRTUAL_STAGES

_REFUSED = {
    "multimodal-keys": "shows this trainer no pictures",
    "mtp-num-layers": "has no multi-token prediction",
    "use-opd": "has no teacher for this trainer",
    "rollout-external": "has no network on which to reach your engines",
    "debug-rollout-only": "judges only runs that train",
    "load-debug-rollout-data": "cannot train its tiny model on your saved samples",
    "disable-rollout-global-dataset": "cannot generate rows for a data source of your own",
    **dict.fromkeys(("load", "ref-load", "critic-load"), "shrinks only the models under `model` and `models`"),
}
# By feature: its flags, and why the mock runs without them.
_UNAVAILABLE = {
    "virtual-pipeline": (VIRTUAL_STAGES, "the mock splits the layers evenly, once"),
    "quantization": (
        ("fp8-format", "fp8-param-gather", "sglang-quantization", "vllm-quantization"),
        "the mock device has no quantized kernels",
    ),
    "deepep": (("moe-enable-deepep",), "the mock device has no DeepEP"),
    "speculative-decoding": (
        ("sglang-speculative-algorithm", "vllm-speculative-config"),
        "the mock engine has no draft model",
    ),
    "prefill-servers": (("prefill-num-servers", "vllm-config"), "the mock engine is one process"),
    "profiler": (("use-pytorch-profiler", "record-memory-history"), "the mock does not profile this trainer"),
    "eval-config": (("eval-config",), "the mock generates rows only for `data`"),
}


def refuse_what_cannot_be_mocked(edits: Edits) -> None:
    settings = edits.settings
    if settings.get("train-backend") == "fsdp":
        raise edits.unsupported("The mock does not run slime's FSDP backend.", settings.where("train-backend"))
    for flag, reason in _REFUSED.items():
        if settings.given.get(flag):
            raise edits.unsupported(f"The recipe has {flag}, and the mock {reason}.", settings.where(flag))


def turn_off_what_is_unavailable(edits: Edits) -> None:
    for feature, (flags, reason) in _UNAVAILABLE.items():
        for flag in filter(edits.get, flags):
            edits.remove(flag, reason)
            edits.skip(feature, reason)
    if edits.get(flag := "moe-token-dispatcher-type") == "flex":
        edits.set(flag, "alltoall", reason := _UNAVAILABLE["deepep"][1], never)
        edits.skip("deepep", reason)
    if edits.get("rm-type") == "remote_rm" and not (edits.recipe.reward or edits.get("custom-rm-path")):
        edits.set("rm-type", "math", "a mock run has no network", never)
        edits.remove("reward-key", "that scorer gives one number")
        edits.swap("reward-model", "the scorer `math` runs in the place of your server")
    if edits.get("partial-rollout"):
        edits.skip("partial-rollout", "the mock engine finishes every sample")
    for flag in [flag for flag in edits.settings.given if is_mindspeeds(edits.recipe.trainer, flag)]:
        if edits.get(flag) and "fus" not in flag:  # a fused kernel gives the result of Megatron's own code
            edits.skip("mindspeed", f"its stand-in has none of its own features, such as {flag}")
        edits.remove(flag, "MindSpeed's stand-in has no flags")
    edits.remove("use-wandb", "a mock run has no network")


def find_features(edits: Edits) -> None:
    trains, generates = not edits.settings.evaluates_only, edits.settings.generates
    used = {
        "engine": generates,
        "critic": trains and edits.get("advantage-estimator") == "ppo",
        "routing-replay": trains and (edits.get(REPLAY) or edits.get("use-routing-replay")),
        "dynamic-sampling": trains and generates and edits.get("dynamic-sampling-filter-path"),
        "rollout-correction": trains and edits.get("use-tis"),
        "context-parallel": trains and edits.size("context-parallel-size") > 1,
    }
    edits.features += [feature for feature, is_used in used.items() if is_used]
