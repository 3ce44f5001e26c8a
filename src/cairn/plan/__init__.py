"""From a recipe and its stack to everything that a runtime needs."""
