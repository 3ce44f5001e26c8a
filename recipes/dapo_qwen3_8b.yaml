# yaml-language-server: $schema=../schema/recipe.schema.json
version: 1
extends: base/dapo.yaml
description: DAPO on Qwen3-8B-Base, with FSDP and vLLM
hardware: {chip: a2, nodes: 1, devices: 8}
model: Qwen/Qwen3-8B-Base
settings:
  # Upstream writes 16, but trains on its whole gen_batch_size of 48.
  data.train_batch_size: 48
  actor_rollout_ref.rollout.gpu_memory_utilization: 0.9
  trainer.experiment_name: DAPO-Qwen3-8B-Base
