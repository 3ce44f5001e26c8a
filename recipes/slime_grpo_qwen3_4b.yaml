# yaml-language-server: $schema=../schema/recipe.schema.json
# Cairn's own port: upstream's scripts/run-qwen3-4B.sh is for GPUs, and nobody has published this recipe on an NPU.
# Departures from that script follow the GRPO example of slime's Ascend patch:
# - 8 devices train and 8 generate, where the script has both share 8.
# - Megatron-Bridge reads the Hugging Face weights, where the script needs a converted copy.
# - SGLang's prefix cache is off.
# use-kl-loss is left out: with a coefficient of 0 it only loads and runs a reference model.
version: 1
extends: base/slime_grpo.yaml
description: GRPO on Qwen3-4B with slime and SGLang (Cairn's port)
source: https://github.com/THUDM/slime/blob/v0.2.2/scripts/run-qwen3-4B.sh
stack: {trainer: slime, cann: 8.5.0}
hardware: {chip: a3, nodes: 1, devices: 16}
model: Qwen/Qwen3-4B
settings:
  num-rollout: 3000
  save-interval: 20

  rollout-num-gpus: 8
  rollout-num-gpus-per-engine: 2
  sglang-mem-fraction-static: 0.7
  sglang-disable-radix-cache: true

  tensor-model-parallel-size: 2
  max-tokens-per-gpu: 9216
