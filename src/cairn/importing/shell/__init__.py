"""Works out what a bash script would run, without running any of it."""

from cairn.importing.shell.interpreter import evaluate
from cairn.importing.shell.trace import Call, Gap, Trace, Word, is_known, plain

__all__ = ["Call", "Gap", "Trace", "Word", "evaluate", "is_known", "plain"]
