"""Runs inside a container as one node of a Ray cluster. It needs only Ray, and is copied into each run folder."""
