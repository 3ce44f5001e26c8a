from __future__ import annotations

from typing import Any

from cairn.paths import NODE_PACKAGE
from cairn.recipe.aliases import parents
from cairn.recipe.models import model_field
from cairn.recipe.named_files import MODULE_PREFIX
from cairn.recipe.outputs import WORK
from cairn.trainers.base import Invocation, Paths
from cairn.trainers.verl.overrides import override
from cairn.trainers.verl.programs import ONE_STEP_OFF, VERLS_CONFIGS
from cairn.trainers.verl.settings import DATACLASS_SECTIONS, MODEL, ROLLOUT, TEACHER, TEACHERS, Settings

_ASCEND_ENV = {
    "VLLM_ASCEND_ENABLE_NZ": "0",  # weights in the NZ layout miss the weight sync
    "HCCL_CONNECT_TIMEOUT": "3600",
    "HCCL_EXEC_TIMEOUT": "3600",
}
_ROLE_KEYS = {
    "model": MODEL + "path",
    "critic": "critic.model.path",
    "reward": "reward.reward_model.model_path",
    "teacher": TEACHER + "model_path",
}


def readings(key: str, is_sft: bool = False) -> int:
    """Count how often OmegaConf resolves a value: twice (SFT once), and once more in a section that is a dataclass."""
    return 2 + key.startswith(DATACLASS_SECTIONS) - is_sft


def model_key(settings: Settings, role: str) -> str | None:
    """Return the key that takes a model's path. One of several teachers has the role of its name in teacher_models."""
    if any(key.startswith(f"{TEACHERS}{role}.") for key in settings.given):
        return f"{TEACHERS}{role}.model_path"
    return settings.name(_ROLE_KEYS[role]) if role in _ROLE_KEYS else None


def _paths(settings: Settings, paths: Paths) -> dict[str, tuple[Any, str]]:
    """Return each path setting with its value and the top-level field behind it."""
    found: dict[str, tuple[Any, str]] = {}
    if settings.uses_critic:
        found["critic.model.path"] = (paths.models["model"], "model")
    for role, path in paths.models.items():
        if key := model_key(settings, role):
            found[key] = (path, model_field(role))
    for split in ("train", "val"):
        # PPO wants both kinds of files, even when it never validates or never trains.
        if files := paths.data.get(split) or (() if settings.is_sft else next(iter(paths.data.values()))[:1]):
            found[f"data.{split}_files"] = (files[0] if len(files) == 1 else list(files), f"data.{split}")
    if paths.reward_file and settings.recipe.reward and not settings.is_sft:
        reward = MODULE_PREFIX + paths.reward_module if paths.reward_module else paths.reward_file
        found["reward.custom_reward_function.path"] = (reward, "reward.file")
        found["reward.custom_reward_function.name"] = (settings.recipe.reward.function, "reward")
    if settings[ROLLOUT + "skip_rollout"] and settings.release.has(ROLLOUT + "skip_dump_dir"):
        found[ROLLOUT + "skip_dump_dir"] = (f"{paths.run}/{WORK}/rollout_dump", "")  # the default is under /tmp
    found["trainer.default_local_dir"] = (paths.checkpoints, "")
    return found


def _loggers(settings: Settings) -> list[Any]:
    # Cairn reads metrics from the console and the file logger.
    asked = settings["trainer.logger"] or []
    asked = asked if isinstance(asked, list) else [asked]
    return ["console", *(name for name in asked if name not in ("console", "file")), "file"]


def effective_overrides(settings: Settings, paths: Paths) -> dict[str, tuple[Any, str]]:
    """Return every key that the command sets, by this release's name, with its value and where that came from."""
    recipe = settings.recipe
    heads = {"trainer.nnodes": "nodes", "trainer.n_gpus_per_node": "devices", "trainer.device": "chip"}
    entries = {
        settings.name(key): (value, recipe.where(head) if head else "the run folder")
        for key, (value, head) in _paths(settings, paths).items()
    }
    for key, value in settings.derived.items():
        entries[key] = (value, recipe.where(f"hardware.{heads[key]}") if key in heads else "derived")
    entries |= {key: (given.value, given.where) for key, given in settings.given.items()}
    if settings.evaluates_only:
        entries["trainer.val_before_train"] = (True, "derived from trainer.val_only")
    entries["trainer.logger"] = (_loggers(settings), entries["trainer.logger"][1])
    if not paths.data.get("val"):
        off = {"trainer.val_before_train": settings.evaluates_only, "trainer.test_freq": -1, "data.val_max_samples": 64}
        off = {key: value for key, value in off.items() if settings.release.has(key) or not settings.is_sft}
        entries |= {key: (value, "derived: the recipe has no data.val") for key, value in off.items()}
    return entries


def _config_words(settings: Settings) -> dict[str, str]:
    """Return the words that choose the backend, and that let Hydra find verl's configs outside a checkout."""
    own, backend = settings.own_config, settings.release.backend
    chooser = settings.release.chooser
    if own and (own.backend != "dp" or backend == "dp"):
        chooser = () if backend == own.backend else (f"model_engine={backend}",)
    words = dict.fromkeys(chooser, settings.recipe.where_setting("model_engine"))
    if own.search_path if own else settings.program == ONE_STEP_OFF:
        others = (
            [path for path in own.search_path if not path.rstrip("/").endswith("verl/trainer/config")] if own else []
        )
        words[override("hydra.searchpath", [*dict.fromkeys([*others, VERLS_CONFIGS])], new=False)] = "derived"
    return words


def _starter(settings: Settings, paths: Paths) -> tuple[str, ...]:
    """Return what stands before `-m`. SFT is one process for each device, which torchrun starts."""
    if not settings.is_sft:
        return ("python",)
    pool = settings.training_pool
    if settings.recipe.nodes == 1:
        alone = ("--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={pool.devices}")
        return ("python", "-m", "torch.distributed.run", *alone)
    return ("python", f"{paths.run}/{NODE_PACKAGE.name}/every_node.py", str(pool.nodes), str(pool.devices))


def invocation(module: str, settings: Settings, paths: Paths) -> Invocation:
    release, origins = settings.release, _config_words(settings)
    for key, (value, where) in effective_overrides(settings, paths).items():
        # A default that follows this key would be resolved once more than the key itself.
        for name in (key, *(settings.followers(key) if "${" in str(value) else ())):
            count = readings(settings.newest_name(name) if settings.is_sft else name, settings.is_sft)
            word = override(name, value, new=not release.has(name), readings=count)
            # A config that Cairn could not read may have any key, and so may a section that follows another.
            follows = any("${" in str(release.defaults.get(parent)) for parent in parents(name))
            is_unknown = follows or (settings.main_file and not settings.own_config)
            origins[f"++{word.lstrip('+')}" if is_unknown else word] = where
    origins[override("hydra.run.dir", f"{paths.run}/hydra", new=False)] = "the run folder"
    env = {"VERL_FILE_LOGGER_PATH": paths.metrics_file}
    if "tensorboard" in _loggers(settings):
        env["TENSORBOARD_DIR"] = f"{paths.run}/tensorboard"
    if "mlflow" in (*_loggers(settings), settings[ROLLOUT + "trace.backend"]):
        env["MLFLOW_TRACKING_URI"] = f"sqlite:///{paths.run}/{WORK}/mlruns.db"  # the default is under /tmp
    if settings.megatron:
        env["CUDA_DEVICE_MAX_CONNECTIONS"] = "1"  # Megatron expects it on NPUs too
    if settings.recipe.accelerator.is_ascend:
        env |= _ASCEND_ENV
    return Invocation((*_starter(settings, paths), "-m", module, *origins), env, origins)
