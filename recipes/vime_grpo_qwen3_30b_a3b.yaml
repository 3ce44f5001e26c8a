# yaml-language-server: $schema=../schema/recipe.schema.json
# Departures from scripts/run-qwen3-30B-A3B-npu.sh:
# - It never saves or evaluates. This recipe saves every 50 rollouts, and evaluates on AIME 2024 every 20.
# - rollout-backend and vllm-weight-sync-mode are left out: vime does not define them.
# - vllm-enable-sleep-mode and train-memory-margin-bytes are left out, as vime's reviewers asked: they serve
#   offloading, and here nothing shares a device.
# - num-gpus-per-node follows the node (16), where the launcher keeps the default of 8.
version: 1
extends: base/slime_grpo.yaml
description: GRPO on Qwen3-30B-A3B with vime; 8 devices train and 8 generate
source: https://github.com/vllm-project/vime/blob/45082eee678fcc4a5a274a00c6288eed26bc6bc1/scripts/run-qwen3-30B-A3B-npu.sh
stack: {trainer: vime, cann: 9.0.0}
hardware: {chip: a3, nodes: 1, devices: 16}
model: Qwen/Qwen3-30B-A3B
settings:
  num-rollout: 300
  save-interval: 50

  rollout-num-gpus: 8
  rollout-num-gpus-per-engine: 8
  vllm-gpu-memory-utilization: 0.7
  vllm-max-model-len: 20480

  tensor-model-parallel-size: 4
  expert-model-parallel-size: 8
  max-tokens-per-gpu: 20480

  optimizer-cpu-offload: true
  overlap-cpu-optimizer-d2h-h2d: true
  use-precision-aware-optimizer: true
