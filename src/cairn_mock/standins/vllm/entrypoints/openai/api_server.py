"""The HTTP server starts, with no routes: verl's rollout calls the engine through Ray."""

from fastapi import FastAPI


def build_app(args: object) -> FastAPI:
    return FastAPI()


async def init_app_state(engine: object, state: object, args: object) -> None:
    """There are no routes to prepare."""
