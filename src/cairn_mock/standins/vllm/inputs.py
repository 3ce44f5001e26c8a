"""What the engine takes."""

TokensPrompt = dict
