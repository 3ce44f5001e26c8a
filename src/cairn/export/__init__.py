"""A recipe's plan in a form that runs where Cairn is not installed."""

from cairn.export.kuberay import Cluster, ray_job
from cairn.export.portable import Portable, portable_plan
from cairn.export.script import shell_script

__all__ = ["Cluster", "Portable", "portable_plan", "ray_job", "shell_script"]
