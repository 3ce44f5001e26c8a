"""`invoke X` in a checkout runs the same tasks as `cairn X`."""

from cairn.cli.program import collect

namespace = collect()
