"""The checkpoints that verl keeps, from its checkpoint managers in utils/checkpoint."""

from __future__ import annotations

from cairn.trainers.checkpoints import MEGATRON_MASTER, MEGATRON_MOMENTS, MEGATRON_WEIGHTS, KeptCheckpoints, saved_steps
from cairn.trainers.verl.settings import ACTOR, CRITIC, Settings


def kept_checkpoints(settings: Settings, steps: int | None, resumed: int | None) -> list[KeptCheckpoints]:
    # A resumed verl starts its rotation anew, and never deletes the checkpoints of an earlier attempt.
    every = settings.count("trainer.save_freq", (steps or 1) if settings.is_sft else 0)  # SFT always saves at its end
    if not every or settings.evaluates_only:
        return []
    periodic, last = saved_steps(every, resumed or 0, steps)
    roles = {ACTOR: ("model", "trainer.max_actor_ckpt_to_keep")}
    if settings.uses_critic:
        model = "critic" if "critic" in settings.recipe.all_models else "model"
        roles[CRITIC] = (model, "trainer.max_critic_ckpt_to_keep")
    return [
        KeptCheckpoints(
            model,
            _most_at_once(settings, section, limit, len(periodic) + last),
            _bytes_per_parameter(settings, section),
            f"keep fewer with --set {settings.name(limit)}=2, or raise trainer.save_freq",
        )
        for section, (model, limit) in roles.items()
    ]


def _most_at_once(settings: Settings, section: str, limit: str, saves: int) -> int:
    most = 1 if settings["trainer.remove_previous_ckpt_in_save"] else settings.count(limit, saves)
    # verl makes room before it saves, but never by deleting its only checkpoint, nor for an asynchronous save.
    if most == 1 or (settings.megatron and settings[section + "checkpoint.async_save"]):
        most += 1
    return min(saves, most)


def _bytes_per_parameter(settings: Settings, section: str) -> int:
    # LoRA's adapters, and the state of an optimizer other than plain Adam, are counted as nothing.
    contents = settings[section + "checkpoint.save_contents"]
    contents = contents if isinstance(contents, list) else []
    lora = settings.has_lora(section)
    tuned = any(key.startswith(section + "optim.") and "exp_avg" in key for key in settings.given)
    adam = not tuned and str(settings[section + "optim.optimizer"]).lower() in ("adam", "adamw")
    if settings.megatron:
        if lora:
            return 0
        sharded = settings[section + "megatron.use_dist_checkpointing"]  # otherwise `model` is the Hugging Face copy
        sizes = {"model": MEGATRON_WEIGHTS, "optimizer": MEGATRON_MASTER + MEGATRON_MOMENTS if adam else 0}
        sizes["hf_model"] = MEGATRON_WEIGHTS if sharded or "model" not in contents else 0
    else:
        dtype = settings[ACTOR + "fsdp_config.model_dtype" if section == ACTOR else "critic.fsdp.model_dtype"]
        width = 4 if dtype in ("fp32", "float32") else 2
        only_adapters = lora and settings[section + "checkpoint.save_lora_only"]
        sizes = {"model": 0 if only_adapters else width, "optimizer": 2 * width if adam and not lora else 0}
        sizes["hf_model"] = width
    return sum(size for part, size in sizes.items() if part in contents)
