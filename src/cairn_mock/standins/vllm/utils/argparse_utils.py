"""The engine's command line."""

from cairn_mock.engine.arguments import FlexibleArgumentParser

__all__ = ["FlexibleArgumentParser"]
