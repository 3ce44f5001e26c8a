# yaml-language-server: $schema=../schema/recipe.schema.json
version: 1
extends: base/grpo_megatron.yaml
description: GRPO on Qwen2.5-32B and GSM8K, with Megatron and vLLM
model: Qwen/Qwen2.5-32B
settings:
  actor_rollout_ref.actor:
    ppo_max_token_len_per_gpu: 4096
    megatron: {tensor_model_parallel_size: 4, pipeline_model_parallel_size: 4}
  trainer.project_name: GRPO-Qwen2.5-32B-BASE-MATH
  trainer.experiment_name: GRPO-Qwen2.5-32B-BASE-Megatron-vLLM
