"""`invoke X` in a checkout runs the same tasks as `cairn X`."""

import sys

from cairn.cli.program import tasks_for

namespace = tasks_for(sys.argv[1:])
