"""What one program of verl demands and another does not: the asynchronous trainers, and a main module of your own."""

from __future__ import annotations

from cairn.files import read_yaml
from cairn.findings import InputError, did_you_mean
from cairn.trainers.verl.programs import FULLY_ASYNC, ONE_STEP_OFF, PPO
from cairn.trainers.verl.rules.context import RuleContext
from cairn.trainers.verl.settings import ACTOR, ALL_PROMPTS, REWARD_MODEL, ROLLOUT

_HYBRID, _SYNC = "actor_rollout_ref.hybrid_engine", ROLLOUT + "checkpoint_engine.backend"
_DEMANDS: dict[str, dict[str, object]] = {
    PPO: {_HYBRID: True},
    ONE_STEP_OFF: {_HYBRID: False},
    FULLY_ASYNC: {
        _HYBRID: False,
        "data.train_batch_size": 0,
        "data.gen_batch_size": 1,
        ROLLOUT + "calculate_log_probs": True,
    },
}


def demands_are_met(context: RuleContext) -> None:
    for key, wanted in {} if context.main_file else _DEMANDS[context.program].items():
        if (setting := context.setting(key)).value != wanted and not (key == _HYBRID and context.uses_v1):
            fix = f"Remove it, or set it to {str(wanted).lower()}."
            if context.program == PPO:
                fix += " To generate on other devices, write `entry: fully-async` or `entry: one-step-off`."
            message = f"The {context.program} trainer of {context.verl} refuses {setting}."
            context.error("entry-setting", message, context.blame(setting), fix)


def weights_reach_the_pool(context: RuleContext) -> None:
    if not context.rollout_pool:
        return
    if (backend := context.setting(_SYNC)).value == "naive":
        message = f"{backend} shares memory with the trainer, and the engines are on other devices."
        where = context.blame(backend, "trainer.v1.trainer_mode")
        context.error("entry-setting", message, where, f"Set {backend.name} to nccl, which on NPUs is HCCL.")
    if (
        context.program != ONE_STEP_OFF
        and context.on(REWARD_MODEL + "enable")
        and not context.on(REWARD_MODEL + "enable_resource_pool")
    ):
        message = "The rollout never pauses, so a reward model cannot share its devices."
        fix = f"Set {REWARD_MODEL}enable_resource_pool to true."
        context.error("entry-setting", message, context.blame(REWARD_MODEL + "enable"), fix)


def separate_batches_add_up(context: RuleContext) -> None:
    if context.program == PPO and context.rollout_pool:
        prompts, mini = context.size("data.train_batch_size"), context.size(ACTOR + "ppo_mini_batch_size")
        updates = context.size("trainer.v1.separate_async.parameter_sync_step")
        if prompts.value != updates.value * mini.value:
            message = f"{prompts} must be {updates} x {mini}."
            fix = f"Set {prompts.name} to {updates.value * mini.value}."
            context.error("mini-batch", message, context.blame(prompts, updates, mini), fix)


def asynchronous_run_has_steps(context: RuleContext) -> None:
    if context.program != FULLY_ASYNC:
        return
    total, step = context.size(ALL_PROMPTS, optional=True), context.prompts_per_step
    if total.value and total.value < step:
        message = f"{total} counts the prompts of the whole run, and one step takes {step}."
        context.error("too-few-rows", message, context.blame(total), f"Set it to {step} times the steps, or to null.")
    if (steps := context.setting("trainer.total_training_steps")).where and steps.value:
        fix = f"Set {ALL_PROMPTS} to {steps.value * step}."
        context.warning("ignored-key", f"The fully asynchronous trainer ignores {steps.name}.", steps.where, fix)
    if (test := context.setting("trainer.test_freq")).value == 0:
        context.error("bad-range", f"The trainer divides by {test} at its end.", test.where, "Write -1 for never.")


def evaluation_is_possible(context: RuleContext) -> None:
    if context.program == FULLY_ASYNC and (switch := context.setting("trainer.val_only")).value:
        message = f"The fully asynchronous trainer would train in spite of {switch.name}."
        context.error("entry-setting", message, switch.where, "Remove it, and use `cairn eval`.")


def agent_loop_exists(context: RuleContext) -> None:
    name, key = context.setting(ROLLOUT + "agent.default_agent_loop"), ROLLOUT + "agent.agent_loop_config_path"
    known, file = [*context.release.choices["agent-loop"]], context.recipe.named_files.get(key)
    if not name.where or context.loads_user_code or (context[key] and file not in context.recipe.places):
        return
    try:
        listed = read_yaml(file).data if file else []
    except InputError:
        return  # the rules for code report it
    known += [str(entry.get("name")) for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []
    if name.value not in known:
        is_registered = any(f'"{name.value}"'.encode() in each.content for each in context.check.code.values())
        fix = f"{did_you_mean(str(name.value), known)} List yours in a YAML file, and name that in {key}.".strip()
        message = f"{context.verl} has no agent loop {name.value}; it has {', '.join(known)}."
        context.report("warning" if is_registered else "error", "bad-choice", message, name.where, fix)


def own_program_is_described(context: RuleContext) -> None:
    if context.main_file:
        entry = context.recipe.entry
        context.check.skipped.append(
            f"what {entry} does with the settings: the rules are those of verl's {context.program}"
        )
        if not context.own_config:
            context.check.skipped.append(f"the keys and defaults of {entry}: its Hydra config could not be followed")


RULES = (
    demands_are_met,
    weights_reach_the_pool,
    separate_batches_add_up,
    asynchronous_run_has_steps,
    evaluation_is_possible,
    agent_loop_exists,
    own_program_is_described,
)
