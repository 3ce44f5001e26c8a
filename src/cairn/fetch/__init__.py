"""Weights and data from a hub, or from a hub's cache, into the data root."""

from cairn.fetch.fetching import Outcome, fetch
from cairn.fetch.hubs import open_hub

__all__ = ["Outcome", "fetch", "open_hub"]
