"""The inference engine behind the trainer's own vLLM server: it samples from the weights that were synced to it."""
