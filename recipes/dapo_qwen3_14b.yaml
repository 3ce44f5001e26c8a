# yaml-language-server: $schema=../schema/recipe.schema.json
version: 1
extends: base/dapo.yaml
description: DAPO on Qwen3-14B-Base, with FSDP and vLLM on two nodes
hardware: {chip: a2, nodes: 2, devices: 16}
model: Qwen/Qwen3-14B-Base
settings:
  # Upstream writes 16, but trains on its whole gen_batch_size of 32.
  data.train_batch_size: 32
  actor_rollout_ref.actor.fsdp_config.fsdp_size: 8
  actor_rollout_ref.rollout.gpu_memory_utilization: 0.8
  trainer.experiment_name: DAPO-Qwen3-14B-Base
