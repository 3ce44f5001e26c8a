"""The cause and cure of a failure, from its logs."""

from cairn.explain.diagnosis import explain_log, explain_logs

__all__ = ["explain_log", "explain_logs"]
