# yaml-language-server: $schema=../../../schema/verl-keys.schema.json
# What verl's wheels do not say of themselves. The JSON tables beside this file are made by `cairn tables`.
version: 1

# A recipe may use either name: Cairn writes the one that the release reads. A name covers all keys below it.
# `new-workers` is 0.8.0, or 0.7.x with trainer.use_legacy_worker_impl: disable.
renamed:
  - {old: reward_model.overlong_buffer, new: reward_model.reward_kwargs.overlong_buffer_cfg, since: "0"}
  - {old: reward_model.reward_kwargs, new: reward.reward_kwargs, since: 0.7.1}
  - {old: reward_model.reward_manager, new: reward.reward_manager.name, since: 0.7.1}
  - {old: reward_model.num_workers, new: reward.num_workers, since: 0.7.1}
  - {old: reward_model.enable, new: reward.reward_model.enable, since: 0.7.1}
  - {old: reward_model.enable_resource_pool, new: reward.reward_model.enable_resource_pool, since: 0.7.1}
  - {old: reward_model.n_gpus_per_node, new: reward.reward_model.n_gpus_per_node, since: 0.7.1}
  - {old: reward_model.nnodes, new: reward.reward_model.nnodes, since: 0.7.1}
  - {old: reward_model.model.path, new: reward.reward_model.model_path, since: 0.7.1}
  - {old: reward_model.rollout, new: reward.reward_model.rollout, since: 0.7.1}
  - {old: reward_model.reward_loop_source, new: reward.reward_manager.source, since: 0.7.1}
  - {old: reward_model.reward_loop_module_path, new: reward.reward_manager.module.path, since: 0.7.1}
  - {old: reward_model.reward_loop_class_name, new: reward.reward_manager.module.name, since: 0.7.1}
  - {old: sandbox_fusion, new: reward_model.sandbox_fusion, since: "0"}
  - {old: reward_model.sandbox_fusion, new: reward.sandbox_fusion, since: 0.7.1}
  - {old: custom_reward_function, new: reward.custom_reward_function, since: 0.7.1}
  - old: actor_rollout_ref.rollout.update_weights_bucket_megabytes
    new: actor_rollout_ref.rollout.checkpoint_engine.update_weights_bucket_megabytes
    since: 0.7.1
  - {old: actor_rollout_ref.actor.grad_clip, new: actor_rollout_ref.actor.optim.clip_grad, since: new-workers, engine: dp}
  - {old: critic.grad_clip, new: critic.optim.clip_grad, since: new-workers, engine: dp}
  - {old: critic.model.fsdp_config, new: critic.fsdp, since: 0.8.0, engine: dp}
  - old: actor_rollout_ref.actor.use_torch_compile
    new: actor_rollout_ref.actor.fsdp_config.use_torch_compile
    <<: &fsdp-engine {since: new-workers, engine: dp}
  - old: actor_rollout_ref.ref.use_torch_compile
    new: actor_rollout_ref.ref.fsdp_config.use_torch_compile
    <<: *fsdp-engine
  - old: actor_rollout_ref.actor.entropy_checkpointing
    new: actor_rollout_ref.actor.fsdp_config.entropy_checkpointing
    <<: *fsdp-engine
  - old: actor_rollout_ref.ref.entropy_checkpointing
    new: actor_rollout_ref.ref.fsdp_config.entropy_checkpointing
    <<: *fsdp-engine
  - old: actor_rollout_ref.actor.entropy_from_logits_with_chunking
    new: actor_rollout_ref.actor.fsdp_config.entropy_from_logits_with_chunking
    <<: *fsdp-engine
  - old: actor_rollout_ref.ref.entropy_from_logits_with_chunking
    new: actor_rollout_ref.ref.fsdp_config.entropy_from_logits_with_chunking
    <<: *fsdp-engine
  - old: actor_rollout_ref.actor.ulysses_sequence_parallel_size
    new: actor_rollout_ref.actor.fsdp_config.ulysses_sequence_parallel_size
    old_still_works: true
    <<: *fsdp-engine
  - old: actor_rollout_ref.actor.router_replay
    new: actor_rollout_ref.actor.megatron.router_replay
    since: new-workers
    engine: megatron
  - {old: distillation.teacher_model.n_gpus_per_node, new: distillation.n_gpus_per_node, since: "0"}
  - {old: distillation.teacher_model.nnodes, new: distillation.nnodes, since: "0"}
  - {old: distillation.teacher_model.enable_resource_pool, new: distillation.enable_resource_pool, since: "0"}
  - {old: distillation.teacher_model, new: distillation.teacher_models.teacher_model, since: "0"}

# Keys that a release has lost, and that Cairn leaves out. It warns, unless the value is what the release does anyway.
obsolete:
  - key: trainer.use_legacy_worker_impl
    since: 0.8.0
    harmless: [disable, auto]
    reason: it has only the new workers
  - key: actor_rollout_ref.actor.megatron.grad_offload
    since: 0.9.1
    follows: actor_rollout_ref.actor.megatron.param_offload
    reason: gradients are offloaded together with the parameters
  - key: actor_rollout_ref.ref.megatron.grad_offload
    since: 0.9.1
    harmless: [true, false]
    reason: a reference model has no gradients
  - {key: distillation.num_workers, reason: the agent loop's workers call the teacher}
  - {key: distillation.enable_resource_pool, harmless: [true], reason: the teacher always has devices of its own}

# Keys that a release accepts without effect.
ignored: []

# MindSpeed's own options, left out for `chip: cuda`.
ascend_only:
  - actor_rollout_ref.actor.megatron.override_transformer_config.use_flash_attn
  - actor_rollout_ref.ref.megatron.override_transformer_config.use_flash_attn

# Keys that verl reads although neither its YAML nor a dataclass has them, with all below them.
free:
  - reward.reward_kwargs
  - reward.custom_reward_function.reward_kwargs
  - reward_model.reward_kwargs
  - custom_reward_function.reward_kwargs
  - ray_kwargs.ray_init
  - data.gen_batch_size
  - algorithm.filter_groups

# Types, where the release's default or annotation misleads or is missing.
kinds:
  trainer.logger: list|str
  trainer.total_training_steps: int|null
  data.gen_batch_size: int|null
  data.train_files: list|str
  data.val_files: list|str
