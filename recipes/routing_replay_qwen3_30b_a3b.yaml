# yaml-language-server: $schema=../schema/recipe.schema.json
# Training reuses the experts that the engine chose for each token. The launcher also cuts the batch to an eighth.
# It gives max-tokens-per-gpu twice, and 20480 wins. The other departures are listed in the recipe that this extends.
version: 1
extends: vime_grpo_qwen3_30b_a3b.yaml
description: GRPO on Qwen3-30B-A3B with rollout routing replay (vime)
source: https://github.com/vllm-project/vime/pull/292
settings:
  use-rollout-routing-replay: true
  rollout-batch-size: 4
  global-batch-size: 32
