"""Runs and logs as numbers, plots and a verdict for people."""

from cairn.report.sources import load_sources

__all__ = ["load_sources"]
