"""The mock engine has no process groups."""
