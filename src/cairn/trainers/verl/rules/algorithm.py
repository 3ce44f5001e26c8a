"""Settings that run, but do not do what they seem to."""

from __future__ import annotations

from cairn.trainers.verl.programs import PPO
from cairn.trainers.verl.release import known_releases, load_release
from cairn.trainers.verl.rules.context import RuleContext
from cairn.trainers.verl.rules.keys import cann_with
from cairn.trainers.verl.settings import ACTOR, MAX_RESP_LEN, OVERLONG, REWARD_MODEL, ROLLOUT

_GROUP_ESTIMATORS = ("grpo", "rloo", "opo", "gdpo", "gpg", "reinforce_plus_plus_baseline")
_CORRECTION = "algorithm.rollout_correction."
# A key, how its value ends, and the key that it then needs.
_NEEDS = (
    ("algorithm.adv_estimator", "optimal_token_baseline", ACTOR + "calculate_sum_pi_squared"),
    ("algorithm.adv_estimator", "gdpo", "algorithm.gdpo_reward_keys"),
    (_CORRECTION + "rollout_rs", "", _CORRECTION + "rollout_rs_threshold"),
)


def groups_have_a_baseline(context: RuleContext) -> None:
    estimator, n = context.setting("algorithm.adv_estimator"), context.size(ROLLOUT + "n")
    rewarded = context["distillation.enabled"] is not True or context["distillation.distillation_loss.use_task_rewards"]
    if n.value == 1 and rewarded and not context.evaluates_only and str(estimator.value).startswith(_GROUP_ESTIMATORS):
        message = f"{estimator.value} compares the responses to one prompt, but {n.name} is 1."
        context.warning("group-size", message, context.blame(n, estimator), "Sample several; 8 or 16 is usual.")


def kl_is_counted_once(context: RuleContext) -> None:
    in_reward, in_loss = context.setting("algorithm.use_kl_in_reward"), context.setting(ACTOR + "use_kl_loss")
    if in_reward.value and in_loss.value:
        message = "The KL penalty counts twice: in the reward and in the loss."
        context.warning(
            "kl", message, context.blame(in_reward, in_loss), f"Turn off {in_reward.name} or {in_loss.name}."
        )
    for switch, key in ((in_reward, "algorithm.kl_ctrl.kl_coef"), (in_loss, ACTOR + "kl_loss_coef")):
        coefficient = context.setting(key)
        if coefficient.where and coefficient.value and not switch.value:
            message = f"{coefficient} has no effect while {switch.name} is off."
            context.warning(
                "kl", message, context.blame(coefficient, switch), "Turn the switch on, or remove the coefficient."
            )


def work_is_saved(context: RuleContext) -> None:
    save = context.number("trainer.save_freq")
    if save.value <= 0 and not context.on("trainer.val_only"):
        message = f"With {save}, the run saves no checkpoint, not even at its end."
        context.warning("never-saves", message, context.blame(save), "Set it to a number of steps.")


def work_is_validated(context: RuleContext) -> None:
    test = context.number("trainer.test_freq")
    if "val" not in context.recipe.data:
        message = "The recipe has no data.val, so Cairn turns validation off."
        context.warning("never-validates", message, context.recipe.where("data"), "Add `val:` to `data`.")
    elif test.value <= 0 and not context.on("trainer.val_only"):
        message = f"With {test}, the run never validates what it has learnt."
        context.warning("never-validates", message, context.blame(test), "Set it to a number of steps.")


def dynamic_sampling_works(context: RuleContext) -> None:
    switch = context.setting("algorithm.filter_groups.enable")
    if not switch.value or context.is_changed or context.evaluates_only:
        return
    if not context.pads_batches:
        able = [version for version in known_releases() if load_release(version).has("trainer.use_v1")]
        fix = "Set trainer.use_v1 to true." if context.release.version in able else f"{cann_with(able)} Or turn it off."
        fix = fix if context.program == PPO else "Turn it off, or use `entry: ppo` on verl 0.9.0 or later."
        message = f"This trainer of {context.verl} has no dynamic sampling, and would ignore {switch.name}."
        context.error("dynamic-sampling", message, switch.where, fix)
    elif not context.on("algorithm.filter_groups.metric"):
        fix = "Set algorithm.filter_groups.metric, for example to acc."
        context.error("dynamic-sampling", "Dynamic sampling has no metric to filter by.", switch.where, fix)
    elif context.on(REWARD_MODEL + "enable") and not context.on(REWARD_MODEL + "enable_resource_pool"):
        message = "Dynamic sampling needs rewards while it samples, which a colocated reward model cannot give."
        context.error("dynamic-sampling", message, switch.where, f"Set {REWARD_MODEL}enable_resource_pool to true.")


def overlong_penalty_applies(context: RuleContext) -> None:
    switch, length, manager = (
        context.setting(key) for key in (OVERLONG + "enable", OVERLONG + "len", "reward.reward_manager.name")
    )
    if (switch.value is None and length.value is None) or context["reward.reward_manager.source"] == "importlib":
        return
    if manager.value != "dapo":
        if switch.value and manager.value in context.release.choices["reward-manager"]:
            message = f"Only the reward manager dapo applies the overlong penalty, and this is {manager.value}."
            context.error("overlong-penalty", message, context.blame(manager, switch), f"Set {manager.name} to dapo.")
        return
    if switch.value is False and context.release.since("0.9.0"):
        return  # earlier releases test the lengths even when the penalty is off
    needed = ("enable", "len", "penalty_factor") if switch.value else ("enable", "len")
    if missing := [OVERLONG + name for name in needed if context.setting(OVERLONG + name).value is None]:
        message = f"The overlong penalty lacks {' and '.join(missing)}."
        context.error("overlong-penalty", message, context.blame(switch, length), "verl has no default for it: set it.")
        return
    response, limit, length = (
        context.size("data.max_response_length"),
        context.size(MAX_RESP_LEN),
        context.number(OVERLONG + "len"),
    )
    limit = limit if limit.where else response
    if length.value > limit.value or (switch.value and length.value <= 0):
        message = f"{length} must be above 0 and at most {limit}."
        context.error(
            "overlong-penalty",
            message,
            context.blame(length, limit),
            f"Set {length.name} to {limit.value // 5 or 1}, DAPO's fifth.",
        )
    elif switch.value and limit.value != response.value:
        message = f"The penalty is measured against {limit}, but responses end at {response}."
        context.warning(
            "overlong-penalty", message, context.blame(limit, response), f"Remove {limit.name}: it then follows."
        )


def corrections_get_their_input(context: RuleContext) -> None:
    reported = context.setting(ROLLOUT + "calculate_log_probs")
    for name in () if reported.value or context.evaluates_only else ("bypass_mode", "rollout_is", "rollout_rs"):
        if (switch := context.setting(_CORRECTION + name)).value and switch.where:
            outcome = "stops after the first rollout" if name == "bypass_mode" else "would correct nothing"
            message = f"{switch} reads the engine's log-probabilities. With {reported}, verl {outcome}."
            context.error(
                "rollout-correction", message, context.blame(reported, switch), f"Set {reported.name} to true."
            )
            return


def bypass_reaches_the_loss(context: RuleContext) -> None:
    """In bypass mode the loss makes the correction, and verl chooses that loss only in the driver's settings."""
    bypass, mode = context.setting(_CORRECTION + "bypass_mode"), context.setting(ACTOR + "policy_loss.loss_mode")
    if not bypass.value or context.is_changed or context.evaluates_only:
        return
    asked = [context.setting(_CORRECTION + name) for name in ("loss_type", "rollout_rs", "rollout_is")]
    asked = [setting for setting in asked if setting.value not in (None, "ppo_clip")]
    section = ACTOR + "policy_loss.rollout_correction."
    for setting in asked:
        name = setting.name.rpartition(".")[2]
        if name == "rollout_is" and context[_CORRECTION + "loss_type"] == "ppo_clip":
            message = f"In bypass mode the clipped ratio is the importance weight, so {setting} has no effect."
            context.warning("rollout-correction", message, setting.where, f"Remove it, or turn {bypass.name} off.")
        elif mode.value != "bypass_mode" or context[section + name] != setting.value:
            message = f"In bypass mode {setting} never reaches the workers of {context.verl}, which compute the loss."
            fix = f"Set {mode.name} to bypass_mode, and repeat the settings of {_CORRECTION[:-1]} under {section[:-1]}."
            context.error("rollout-correction", message, context.blame(setting, bypass), fix)
            return


def needed_settings_are_there(context: RuleContext) -> None:
    for key, ending, needed in () if context.evaluates_only else _NEEDS:
        setting = context.setting(key)
        is_chosen = setting.value and str(setting.value).endswith(ending)
        if is_chosen and not context.on(needed) and context.release.since("0.7.1"):
            message = f"{setting} needs {needed}, and verl stops in the first step without it."
            context.error("missing-setting", message, setting.where, f"Set {needed}.")


def clip_ratio_counts(context: RuleContext) -> None:
    ratio, low, high = (context.setting(f"{ACTOR}clip_ratio{end}") for end in ("", "_low", "_high"))
    if ratio.where and not (low.where or high.where or context.loads_user_code) and ratio.value != low.value:
        message = f"{ratio} has no effect: verl clips at {low} and {high}."
        context.warning("ignored-key", message, ratio.where, "Set those two.")


RULES = (
    corrections_get_their_input,
    bypass_reaches_the_loss,
    needed_settings_are_there,
    clip_ratio_counts,
    groups_have_a_baseline,
    kl_is_counted_once,
    work_is_saved,
    work_is_validated,
    dynamic_sampling_works,
    overlong_penalty_applies,
)
