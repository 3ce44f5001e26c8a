"""The one place that knows each training framework."""

from __future__ import annotations

import importlib

from cairn.trainers.base import Trainer

# vime is a fork of slime with the same flags but for the engine's.
_MODULES = {"verl": "verl", "slime": "slime", "vime": "slime"}


def trainer_for(name: str) -> Trainer:
    trainer: Trainer = importlib.import_module(f"{__name__}.{_MODULES[name]}").TRAINER
    return trainer
