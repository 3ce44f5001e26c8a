# yaml-language-server: $schema=../../schema/recipe.schema.json
# What every shipped verl recipe shares.
version: 1
stack: {trainer: verl, cann: 8.x}
settings:
  algorithm.adv_estimator: grpo
  actor_rollout_ref:
    model.use_remove_padding: true
    actor.optim.lr: 1e-6
    actor.use_torch_compile: false
    rollout.name: vllm
    # Departure: log how far rollout and trainer disagree. A broken weight sync shows nowhere else.
    rollout.calculate_log_probs: true
