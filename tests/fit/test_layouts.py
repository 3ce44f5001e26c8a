import random
import re
import shlex
from dataclasses import replace

import pytest

from cairn.findings import has_errors
from cairn.fit import find_layouts
from cairn.fit.writing import replaced_flags
from cairn.inputs.shape import shape_of
from cairn.recipe import Overrides, catalogue, load_recipe, shipped_recipes, stack_for
from cairn.sizes import GIB
from cairn.trainers import check_recipe

QUICK_SEEDS = (0, 1, 2)
BASES_ON_FSDP = ("dapo_qwen3_8b", "grpo_qwen2_5_0_5b", "sft_qwen2_5_0_5b")
BASES = (
    "dapo_qwen3_8b",
    "grpo_qwen2_5_0_5b",
    "grpo_qwen2_5_32b",
    "grpo_qwen3_30b_a3b",
    "sft_qwen2_5_0_5b",
    "slime_grpo_qwen3_4b",
    "vime_grpo_qwen3_30b_a3b",
)
HARDWARE = ((1, 2), (1, 4), (1, 8), (1, 16), (2, 8), (2, 16), (3, 8), (4, 8), (4, 16), (8, 16))
# All that a layout may set. Nothing here bears on what is learnt.
PLACEMENT = re.compile(
    r"parallel.size$|sequence.parallel$|fsdp_size$|last.pipeline|offload|use.precision.aware.optimizer$|overlap-cpu"
    r"|max.token(_len|s).per.gpu$|micro.batch.size(_per_gpu)?$|recompute.|gradient_checkpointing$|_with_chunking$"
    r"|memory.utilization$|mem-fraction-static$|rollout-num-gpus|max_model_len$|bucket_megabytes$|free_cache_engine$"
)


def pair(seed):
    """Return a recipe's name and its overrides."""
    draw = random.Random(seed)
    name, model = draw.choice(BASES), draw.choice(sorted(catalogue.models()))
    nodes, devices = draw.choice(HARDWARE)
    stack = {"cann": "9.1.0"} if "slime" not in name and "vime" not in name and draw.random() < 0.5 else {}
    return name, Overrides(model=model, nodes=nodes, devices=devices, **stack)


def faults(name, overrides, layout):
    """Return what `check` has against a layout that is given as a user would give it."""
    written = load_recipe(name, overrides)
    own = [word for word in overrides.set if word.partition("=")[0] not in replaced_flags(written, layout.changes)]
    recipe = load_recipe(name, replace(overrides, set=(*own, *layout.words)))
    before, after = (check_recipe(each, stack_for(each), None) for each in (written, recipe))
    assert "update" in [phase.name for phase in after.memory]
    known = {found.code for found in before.findings if not found.code.endswith("-memory")}
    return [found for found in after.findings if found.severity == "error" or found.code not in known]


def fitted(name, overrides=Overrides(), **options):  # noqa: B008 - frozen
    recipe = load_recipe(name, overrides)
    found = find_layouts(recipe, stack_for(recipe), None, **options)
    for layout in found.layouts:
        assert faults(name, overrides, layout) == []
        assert [key for key in layout.changes if not PLACEMENT.search(key)] == []
        assert layout.training_peak / GIB <= found.limit_gib
    assert [layout.total for layout in found.layouts] == sorted(layout.total for layout in found.layouts)
    return found


@pytest.mark.parametrize("name", shipped_recipes())
def test_each_shipped_recipe_has_a_layout(name):
    assert fitted(name).layouts


@pytest.mark.parametrize(
    "seed", [pytest.param(n, marks=() if n in QUICK_SEEDS else pytest.mark.full) for n in range(200)]
)
def test_every_layout_of_a_seeded_pair_passes_check(seed):
    name, overrides = pair(seed)
    found = fitted(name, overrides)
    if found.fewest:
        assert fitted(name, replace(overrides, nodes=found.fewest.nodes, devices=found.fewest.devices)).layouts
    elif not found.layouts:  # the stack cannot run the model at all, or FSDP cannot gather one of its layers
        shape = shape_of(overrides.model, catalogue.models()[overrides.model]["config"])
        assert has_errors(found.findings) or (shape.parameters > 3e11 and name in BASES_ON_FSDP)


def with_sets(case, words):
    return tuple(map(case.spelt_out, shlex.split(words)))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("dapo_qwen3_8b", "algorithm.adv_estimator=gae critic.ppo_mini_batch_size=1"),
        ("dapo_qwen3_8b", "A.entropy_coeff=0.001 A.strategy=fsdp2 R.free_cache_engine=false"),
        ("dapo_qwen3_8b", "A.ulysses_sequence_parallel_size=0"),
        ("dapo_qwen3_8b", "M.lora_rank=32 A.use_kl_loss=true"),
        ("grpo_qwen2_5_32b", "A.use_dynamic_bsz=false A.ppo_micro_batch_size_per_gpu=64"),
        (
            "grpo_qwen2_5_32b",
            "A.megatron.virtual_pipeline_model_parallel_size=3 F.megatron.tensor_model_parallel_size=8",
        ),
        ("slime_grpo_qwen3_4b", "colocate=true rollout-num-gpus=null use-dynamic-batch-size=false micro-batch-size=8"),
    ],
)
def test_features_have_layouts(case, name, words):
    assert fitted(name, Overrides(with_sets(case, words))).layouts


def test_an_older_stack_gets_a_layout_or_the_defect_that_no_layout_avoids():
    older = Overrides(cann="8.5.0", model="Qwen/Qwen3-8B", devices=4)
    assert fitted("dapo_qwen3_8b", older).layouts
    megatron = fitted("grpo_qwen3_30b_a3b", older)
    assert (megatron.layouts, [finding.code for finding in megatron.findings]) == ((), ["megatron-layer-offset"])


def test_a_reward_model_gets_engines_that_hold_it(write_recipe):
    mine = write_recipe(
        "models: {reward: Qwen/Qwen2.5-32B}\nsettings:\n  reward.reward_model:\n    enable: true\n"
        "    rollout: {name: vllm, tensor_model_parallel_size: 1, max_model_len: 22528}"
    )
    assert fitted(mine).layouts[0].changes["reward.reward_model.rollout.tensor_model_parallel_size"] >= 2


def test_an_offload_with_a_known_defect_is_passed_over():
    def policies(cann):
        found = fitted("dapo_qwen3_8b", Overrides(("actor_rollout_ref.actor.strategy=fsdp2",), cann=cann, devices=2))
        return [layout.offload.level.name for layout in found.layouts], found.fewest and found.fewest.devices

    assert policies("8.5.1") == ([], 4) and policies("9.1.0")[0][0] == "OPTIMIZER_ON_CPU"


def test_a_smaller_device_gets_a_leaner_layout():
    usual, small = fitted("dapo_qwen3_8b"), fitted("dapo_qwen3_8b", Overrides(devices=16), device_gib=29.5)
    assert small.layouts[0].to_json()["peak_gib"] < 29.5 < usual.layouts[0].training_peak / GIB


def test_the_fewest_devices_have_a_layout_and_one_node_less_has_none():
    large = Overrides(model="Qwen/Qwen2.5-72B-Instruct", devices=8)
    fewest = fitted("dapo_qwen3_8b", large).fewest
    assert fitted("dapo_qwen3_8b", replace(large, nodes=fewest.nodes)).layouts
    assert not fitted("dapo_qwen3_8b", replace(large, nodes=fewest.nodes - 1)).layouts


def test_a_fitted_recipe_keeps_its_layout():
    first = fitted("grpo_qwen2_5_32b").layouts[0]
    assert first.words and fitted("grpo_qwen2_5_32b", Overrides(tuple(first.words))).layouts[0].words == []


@pytest.mark.full
@pytest.mark.trainer
@pytest.mark.docker
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("dapo_qwen3_8b", "--model Qwen/Qwen3-32B --nodes 2"),
        ("grpo_qwen2_5_0_5b", "--model Qwen/Qwen3-1.7B --devices 4"),
        ("grpo_qwen3_30b_a3b", "--model Qwen/Qwen3-235B-A22B --nodes 4"),
    ],
)
def test_a_layout_passes_a_mock_run(cairn, name, flags):
    assert cairn("fit", name, *flags.split(), "--out", "fitted.yaml").returncode == 0
    result = cairn("run", "fitted.yaml", "--mock", "--mock-nodes", "1")
    assert result.returncode == 0 and "PASSED" in result.output, result.output[-3000:]
