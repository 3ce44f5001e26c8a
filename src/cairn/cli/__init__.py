"""The commands, as invoke tasks."""
