"""One module per group of commands. Each imports what it needs when called, so that start-up stays quick."""
