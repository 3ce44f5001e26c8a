"""Runs first in every Python process of a mock run."""

from cairn_mock.forks.client import hand_over

hand_over()
