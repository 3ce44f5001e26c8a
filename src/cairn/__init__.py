"""Reproducible RL post-training on Ascend NPUs."""

__version__ = "0.1.0"
