"""The one place that starts, watches and stops processes."""
