# yaml-language-server: $schema=../../../../schema/verl-keys.schema.json
# What verl's wheels do not say of themselves. The files in tables/ are made by `cairn tables`.
version: 1

# The setting that an entry's `backend` is compared with.
backend: {key: model_engine, default: dp}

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
  - {old: actor_rollout_ref.actor.grad_clip, new: actor_rollout_ref.actor.optim.clip_grad, since: new-workers, backend: dp}
  - {old: critic.grad_clip, new: critic.optim.clip_grad, since: new-workers, backend: dp}
  - {old: critic.model.fsdp_config, new: critic.fsdp, since: 0.8.0, backend: dp}
  - {old: critic.ulysses_sequence_parallel_size, new: critic.fsdp.ulysses_sequence_parallel_size, since: 0.8.0, backend: dp}
  - old: actor_rollout_ref.actor.use_torch_compile
    new: actor_rollout_ref.actor.fsdp_config.use_torch_compile
    <<: &fsdp-backend {since: new-workers, backend: dp}
  - old: actor_rollout_ref.ref.use_torch_compile
    new: actor_rollout_ref.ref.fsdp_config.use_torch_compile
    <<: *fsdp-backend
  - old: actor_rollout_ref.actor.entropy_checkpointing
    new: actor_rollout_ref.actor.fsdp_config.entropy_checkpointing
    <<: *fsdp-backend
  - old: actor_rollout_ref.ref.entropy_checkpointing
    new: actor_rollout_ref.ref.fsdp_config.entropy_checkpointing
    <<: *fsdp-backend
  - old: actor_rollout_ref.actor.entropy_from_logits_with_chunking
    new: actor_rollout_ref.actor.fsdp_config.entropy_from_logits_with_chunking
    <<: *fsdp-backend
  - old: actor_rollout_ref.ref.entropy_from_logits_with_chunking
    new: actor_rollout_ref.ref.fsdp_config.entropy_from_logits_with_chunking
    <<: *fsdp-backend
  - old: actor_rollout_ref.actor.ulysses_sequence_parallel_size
    new: actor_rollout_ref.actor.fsdp_config.ulysses_sequence_parallel_size
    old_still_works: true
    <<: *fsdp-backend
  - old: actor_rollout_ref.actor.optim.warmup_style
    new: actor_rollout_ref.actor.optim.lr_scheduler_type
    <<: &deprecated {since: "0", backend: dp, old_still_works: true}
  - {old: critic.optim.warmup_style, new: critic.optim.lr_scheduler_type, <<: *deprecated}
  - old: actor_rollout_ref.actor.router_replay
    new: actor_rollout_ref.actor.megatron.router_replay
    since: new-workers
    backend: megatron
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

# Keys that a release accepts without effect. Here and below, a key is a shell pattern over the newest names.
ignored:
  - keys: [actor_rollout_ref.rollout.max_model_len]
    before: 0.7.1
    reason: the engine always takes the model's position limit
    fix: Choose a stack with verl 0.7.1 or later.
  - keys: [actor_rollout_ref.rollout.enable_chunked_prefill, actor_rollout_ref.rollout.enable_prefix_caching]
    value: false
    before: 0.9.1
    reason: it never passes a false switch to vLLM, whose default is on
  - keys: [algorithm.filter_groups.max_num_gen_batches]
    since: 0.9.0
    reason: its trainer samples until the batch is full
    fix: Remove it; algorithm.filter_groups.max_inflight_gen_batches limits the sampling.
  - keys: ["*.fsdp_config.grad_offload", critic.fsdp.grad_offload]
    severity: error
    reason: FSDP offloads gradients together with the parameters
    fix: Remove it, and use param_offload and optimizer_offload.
  - keys:
      - "*.fsdp_config.use_dynamic_bsz"
      - "*.fsdp_config.use_remove_padding"
      - "*.fsdp_config.*_per_gpu"
      - "*.megatron.use_dynamic_bsz"
      - "*.megatron.*_per_gpu"
    reason: the worker overwrites it with the actor's or the model's own setting
  - keys: ["reward_model.model.*"]
    since: 0.7.1
    reason: the reward model runs in an inference engine, set up under reward.reward_model
  - keys: [data.reward_fn_key]
    since: 0.7.1
    except: data_source
    reason: its reward managers always read the column data_source
    fix: Remove it, and give the column that name.
  - keys: [actor_rollout_ref.rollout.do_sample]
    value: false
    reason: the engine samples whenever the temperature is above 0
  - keys: [reward_manager.name]
    before: 0.7.1
    severity: error
    reason: training takes its rewards from the reward loop, which reads another key
    fix: Write reward.reward_manager.name.

# Keys that count only while one of `needs` holds: a switch that is on or off, or one of some values. A key also counts
# if another one follows it and counts. With `open`, code that the user loads may read it. The first entry that fails
# gives the reason, and its first switch the fix.
conditional:
  - keys: ["critic.*", trainer.max_critic_ckpt_to_keep]
    needs: {algorithm.adv_estimator: [gae], critic.enable: true}
    reason: this run has no critic
  - keys: ["actor_rollout_ref.ref.*"]
    needs: {actor_rollout_ref.actor.use_kl_loss: true, algorithm.use_kl_in_reward: true}
    reason: this run has no reference model
  - keys: ["reward.reward_model.*"]
    except: [reward.reward_model.enable_resource_pool]
    needs: {reward.reward_model.enable: true, reward.reward_model.enable_resource_pool: true}
    reason: this run has no reward model
  - keys: ["distillation.*"]
    needs: {distillation.enabled: true}
    since: 0.8.0
    reason: this run has no teacher

  - keys: [actor_rollout_ref.actor.kl_loss_type]
    needs: {actor_rollout_ref.actor.use_kl_loss: true}
    reason: the loss has no KL term
  - keys: [algorithm.kl_penalty, algorithm.kl_ctrl.type, algorithm.kl_ctrl.horizon, algorithm.kl_ctrl.target_kl]
    needs: {algorithm.use_kl_in_reward: true}
    reason: the reward has no KL penalty
  - keys: [algorithm.kl_ctrl.horizon, algorithm.kl_ctrl.target_kl]
    needs: {algorithm.kl_ctrl.type: [adaptive]}
    reason: the KL coefficient is fixed
  - keys: [algorithm.lam, algorithm.use_pf_ppo]
    needs: {algorithm.adv_estimator: [gae]}
    <<: &estimator {open: true, reason: only other advantage estimators read that}
  - {keys: [algorithm.gamma], needs: {algorithm.adv_estimator: [gae, reinforce_plus_plus]}, <<: *estimator}
  - keys: [algorithm.norm_adv_by_std_in_grpo]
    needs: {algorithm.adv_estimator: [grpo, grpo_vectorized, grpo_passk, gdpo]}
    <<: *estimator
  - {keys: ["algorithm.pf_ppo.*"], needs: {algorithm.use_pf_ppo: true}, reason: samples are not reweighted}
  - {keys: ["algorithm.filter_groups.*"], needs: {algorithm.filter_groups.enable: true}, reason: dynamic sampling is off}
  - keys: [algorithm.rollout_correction.rollout_is_threshold, algorithm.rollout_correction.rollout_is_batch_normalize]
    needs: {algorithm.rollout_correction.rollout_is: true}
    since: 0.7.1
    reason: importance sampling is off
  - keys: [algorithm.rollout_correction.rollout_rs_threshold]
    needs: {algorithm.rollout_correction.rollout_rs: true}
    reason: rejection sampling is off
  - keys: [algorithm.rollout_correction.loss_type]
    needs: {algorithm.rollout_correction.bypass_mode: true}
    harmless: [ppo_clip]
    reason: the old log-probabilities are recomputed
  - keys: [actor_rollout_ref.actor.loss_scale_factor]
    needs: {actor_rollout_ref.actor.loss_agg_mode: [seq-mean-token-sum-norm]}
    reason: only another way to aggregate the loss reads that
  - keys: [actor_rollout_ref.actor.tau_pos, actor_rollout_ref.actor.tau_neg]
    needs: {actor_rollout_ref.actor.policy_loss.loss_mode: [sapo]}
    <<: &loss {open: true, reason: only other policy losses read that}
  - keys: ["*.policy_loss.clip_cov_*"]
    needs: {actor_rollout_ref.actor.policy_loss.loss_mode: [clip_cov]}
    <<: *loss
  - keys: ["*.policy_loss.kl_cov_ratio", "*.policy_loss.ppo_kl_coef"]
    needs: {actor_rollout_ref.actor.policy_loss.loss_mode: [kl_cov]}
    <<: *loss
  - {keys: ["*.policy_loss.dro_beta"], needs: {actor_rollout_ref.actor.policy_loss.loss_mode: [dro]}, <<: *loss}
  - keys: [actor_rollout_ref.actor.optim.min_lr_ratio, actor_rollout_ref.actor.optim.num_cycles]
    needs: {actor_rollout_ref.actor.optim.lr_scheduler_type: [cosine], actor_rollout_ref.actor.optim.warmup_style: [cosine]}
    backend: dp
    reason: the learning rate does not decay
  - keys: [actor_rollout_ref.actor.optim.min_lr]
    needs: {actor_rollout_ref.actor.optim.lr_decay_style: [cosine, linear, inverse-square-root, WSD]}
    backend: megatron
    reason: the learning rate does not decay
  - keys: ["actor_rollout_ref.actor.optim.lr_wsd_*"]
    needs: {actor_rollout_ref.actor.optim.lr_decay_style: [WSD]}
    backend: megatron
    reason: the learning rate has another schedule
  - keys: [actor_rollout_ref.actor.optim.lr_warmup_steps_ratio]
    needs: {actor_rollout_ref.actor.optim.lr_warmup_steps: [-1, 0, null]}
    reason: the warm-up is given in steps

  - keys: [actor_rollout_ref.actor.ppo_max_token_len_per_gpu]
    needs: {actor_rollout_ref.actor.use_dynamic_bsz: true}
    reason: micro-batches have a fixed size
  - keys: [actor_rollout_ref.rollout.log_prob_max_token_len_per_gpu]
    needs: {actor_rollout_ref.actor.use_dynamic_bsz: true, actor_rollout_ref.rollout.log_prob_use_dynamic_bsz: true}
    reason: micro-batches have a fixed size
  - keys: [actor_rollout_ref.ref.log_prob_max_token_len_per_gpu]
    needs: {actor_rollout_ref.actor.use_dynamic_bsz: true, actor_rollout_ref.ref.log_prob_use_dynamic_bsz: true}
    reason: micro-batches have a fixed size
  - keys: [actor_rollout_ref.actor.ppo_micro_batch_size_per_gpu]
    needs: {actor_rollout_ref.actor.use_dynamic_bsz: false}
    harmless: [1]  # the old Megatron workers demand some value
    reason: micro-batches are sized by tokens
  - keys: [actor_rollout_ref.model.lora_alpha, actor_rollout_ref.model.target_modules, actor_rollout_ref.model.exclude_modules]
    needs: {actor_rollout_ref.model.lora_rank: true, actor_rollout_ref.model.lora_adapter_path: true}
    backend: dp
    reason: this run has no LoRA
  - keys: ["actor_rollout_ref.model.lora.*"]
    needs: {actor_rollout_ref.model.lora.rank: true, actor_rollout_ref.model.lora.adapter_path: true}
    backend: megatron
    reason: this run has no LoRA

  - keys:
      - actor_rollout_ref.model.enable_activation_offload
      - actor_rollout_ref.model.enable_gradient_checkpointing
      - actor_rollout_ref.model.exclude_modules
      - actor_rollout_ref.model.lora_alpha
      - actor_rollout_ref.model.target_modules
      - actor_rollout_ref.model.use_liger
    needs: {model_engine: [dp]}
    backend: megatron
    since: 0.7.1
    reason: Megatron trains this run, and has settings of its own
  - keys: [actor_rollout_ref.model.lora.alpha, actor_rollout_ref.model.lora.dropout, "actor_rollout_ref.model.lora.*_modules"]
    needs: {model_engine: [megatron]}
    backend: dp
    reason: FSDP trains this run, and has settings of its own
  - keys: [actor_rollout_ref.actor.fsdp_config.strategy]
    needs: {actor_rollout_ref.actor.strategy: [fsdp2, fsdp_turbo]}
    harmless: [fsdp]
    since: 0.8.0
    backend: dp
    reason: verl overwrites it with the actor's own strategy, which is FSDP1
  - keys: [actor_rollout_ref.actor.fsdp_config.offload_policy]
    needs: {actor_rollout_ref.actor.strategy: [fsdp2], actor_rollout_ref.actor.fsdp_config.strategy: [fsdp2]}
    backend: dp
    reason: only FSDP2 has an offload policy
  - keys: ["actor_rollout_ref.actor.megatron.override_transformer_config.recompute_method",
           "actor_rollout_ref.actor.megatron.override_transformer_config.recompute_num_layers"]
    needs: {actor_rollout_ref.actor.megatron.override_transformer_config.recompute_granularity: [full, selective]}
    reason: nothing is recomputed
  - keys: [actor_rollout_ref.model.tiled_mlp.num_shards]
    needs: {actor_rollout_ref.model.tiled_mlp.enabled: true}
    reason: the MLP is not tiled
  - keys: [actor_rollout_ref.model.fused_kernel_options.impl_backend]
    needs: {actor_rollout_ref.model.use_fused_kernels: true}
    harmless: [torch]
    reason: fused kernels are off
  - keys: [actor_rollout_ref.model.mtp.enable_train, actor_rollout_ref.model.mtp.enable_rollout]
    needs: {actor_rollout_ref.model.mtp.enable: true}
    reason: multi-token prediction is off
  - keys: [actor_rollout_ref.rollout.cudagraph_capture_sizes]
    needs: {actor_rollout_ref.rollout.enforce_eager: false}
    reason: the engine captures no graphs
  - keys: [actor_rollout_ref.rollout.val_kwargs.top_p, actor_rollout_ref.rollout.val_kwargs.top_k, actor_rollout_ref.rollout.val_kwargs.do_sample]
    needs: {actor_rollout_ref.rollout.val_kwargs.temperature: true}
    reason: validation is greedy at the temperature 0
  - keys: [actor_rollout_ref.rollout.trace.token2text, actor_rollout_ref.rollout.trace.max_samples_per_step_per_worker]
    needs: {actor_rollout_ref.rollout.trace.backend: true}
    reason: rollouts are not traced
  - {keys: [data.filter_overlong_prompts_workers], needs: {data.filter_overlong_prompts: true}, reason: prompts are not filtered}
  - keys: ["actor_rollout_ref.rollout.engine_kwargs.vllm.*"]
    needs: {actor_rollout_ref.rollout.name: [vllm]}
    <<: &engine {open: true, reason: another inference engine serves this run}
  - {keys: ["actor_rollout_ref.rollout.engine_kwargs.sglang.*"], needs: {actor_rollout_ref.rollout.name: [sglang]}, <<: *engine}
  - {keys: ["actor_rollout_ref.rollout.engine_kwargs.trtllm.*"], needs: {actor_rollout_ref.rollout.name: [trtllm]}, <<: *engine}

# Values that make verl import a package, with that package's name on the index.
packages:
  - keys: [model_engine]
    values: {veomni: veomni, torchtitan: torchtitan, mindspeed: mindspeed-llm, automodel: nemo-automodel}
    fix: Set it to dp or megatron.
  - keys: ["*.rollout.name", "*.inference.name"]
    values: {vllm: vllm, sglang: sglang, trtllm: tensorrt-llm}
    code: rollout-engine
    fix: Set it to vllm.
  - keys: [trainer.logger]
    values: {wandb: wandb, tracking: wandb, swanlab: swanlab, mlflow: mlflow, trackio: trackio, clearml: clearml,
             tensorboard: tensorboard, vemlp_wandb: volcengine-ml-platform, rl_insight: rl-insight}
    installable: true
    fix: Take it out of the list.
  - {keys: ["*.trace.backend"], values: {weave: weave, mlflow: mlflow, trackio: trackio}, installable: true, fix: Remove it.}
  - {keys: ["*.use_liger"], values: {"true": liger-kernel}, fix: Turn it off.}
  - {keys: ["*.qat.enable"], values: {"true": nvidia-modelopt}, backend: megatron, fix: Turn it off.}
  - {keys: [global_profiler.tool], values: {nsys: nvtx, precision_debugger: mindstudio-probe}, fix: Set it to npu.}
  - keys: ["*.checkpoint_engine.backend"]
    values: {nixl: nixl, mooncake: mooncake-transfer-engine, kimi_ckpt_engine: checkpoint-engine, delta_sharded: cupy}
    fix: Set it to naive or nccl.
  - keys: ["*.optim.optimizer_impl"]
    values: {bitsandbytes.optim: bitsandbytes, torchao.optim: torchao}
    fix: Remove it.

# With this switch on, a recipe needs no data.train.
evaluates_only: trainer.val_only

# Variables that list modules for verl to import.
module_variables: [VERL_USE_EXTERNAL_MODULES]

# Keys that name a file, which is found beside the recipe and travels with the run, or an object that is imported.
files:
  - {keys: ["*.custom_chat_template", model.custom_chat_template], kind: text}
  - keys: ["*.custom_cls.path", data.datagen.path, "*.reward_manager.module.path", "*.custom_async_server.path",
           "*.custom_sampler.path", reward.custom_reward_function.path]
    kind: python
    member: name
  - {keys: [data.sampler.class_path], kind: python, member: class_name}
  - {keys: ["*.tool_config_path", "*.agent_loop_config_path", "*.interaction_config_path"], kind: classes}
  - keys: ["*.function_tool_path", "*.quantization_config_file", "*.quantization_config_path", "*.router_config_path",
           "*.precision_debugger.config_path"]
    kind: data
  - {keys: ["*.external_lib"], kind: module}
  - {keys: ["*.agent_loop_manager_class", trainer.checkpoint_callback_class], kind: object}

# Keys that name a place which verl, its engine or the user's own code writes to.
outputs:
  - trainer.default_hdfs_dir
  - trainer.default_local_dir
  - trainer.rollout_data_dir
  - trainer.validation_data_dir
  - ray_kwargs.timeline_json_file
  - "*.record_file"
  - "*[._]dump_dir"
  - "*[._]dump_path"
  - "*[._]log_dir"
  - "*[._]log_file"
  - "*[._]output_dir"
  - "*[._]output_file"
  - "*[._]output_path"
  - "*[._]profiler_dir"
  - "*[._]save_dir"
  - "*[._]save_path"

# MindSpeed's own options, left out for `chip: cuda`.
ascend_only:
  - actor_rollout_ref.actor.megatron.override_transformer_config.use_flash_attn
  - actor_rollout_ref.ref.megatron.override_transformer_config.use_flash_attn

# Mappings that verl passes on whole, although neither its YAML nor a dataclass says so.
free:
  - reward.reward_kwargs
  - reward.custom_reward_function.reward_kwargs
  - reward_model.reward_kwargs
  - custom_reward_function.reward_kwargs
  - ray_kwargs.ray_init

# Keys that verl reads although its YAML may lack them, and keys whose default misleads, with their types.
kinds:
  algorithm.filter_groups.enable: bool
  algorithm.filter_groups.metric: str|null
  algorithm.filter_groups.max_num_gen_batches: int
  algorithm.rollout_correction.rollout_is_threshold: float|str
  algorithm.rollout_correction.rollout_rs_threshold: float|str|null
  data.cache_dir: str
  data.gen_batch_size: int|null
  data.need_tools_kwargs: bool
  data.seed: int|null
  data.train_files: list|str
  data.val_files: list|str
  reward.reward_kwargs.max_resp_len: int
  reward.reward_kwargs.overlong_buffer_cfg.enable: bool
  reward.reward_kwargs.overlong_buffer_cfg.len: int
  reward.reward_kwargs.overlong_buffer_cfg.log: bool
  reward.reward_kwargs.overlong_buffer_cfg.penalty_factor: float
  trainer.logger: list|str
  trainer.remove_previous_ckpt_in_save: bool
  trainer.resume_from_path: str|null
  trainer.total_training_steps: int|null

# The same for one entry point. SFT has only these.
entry_kinds:
  sft:
    data.image_key: str
    data.image_patch_size: int
    data.seed: int|null
    data.shuffle: bool
    data.train_files: list|str
    data.val_files: list|str
    data.video_key: str
    data.enable_thinking_default: bool|str|null
    trainer.logger: list|str
    trainer.resume_from_path: str|null
    trainer.save_freq: int|str
    trainer.test_freq: int|str
    trainer.total_training_steps: int|null
  fully-async:
    async_training.staleness_threshold: float
    rollout.total_rollout_steps: int|null

# Here and under `choices`: only what the release's dataclasses do not check themselves. Their limits are in the tables.
ranges:
  - keys: [rollout.nnodes, rollout.n_gpus_per_node, rollout.total_rollout_steps, async_training.require_batches,
           async_training.trigger_parameter_sync_step, data.max_length]
    whole: true
    least: 1
  - {keys: [async_training.staleness_threshold], least: 0}
  - keys:
      - "*_parallel_size"
      - "*_batch_size"
      - "*_batch_size_per_gpu"
      - "*_max_token_len_per_gpu"
      - "*.ppo_epochs"
      - "*.max_model_len"
      - "*.max_num_batched_tokens"
      - "*.max_num_seqs"
      - "*.update_weights_bucket_megabytes"
      - "*.recompute_num_layers"
      - "*.rollout.n"
      - "*.val_kwargs.n"
      - "*.agent.num_workers"
      - "*.prompt_length"
      - "*.response_length"
      - data.max_*_length
      - distillation.distillation_loss.topk
      - reward.num_workers
      - trainer.nnodes
      - trainer.n_gpus_per_node
      - trainer.total_epochs
      - trainer.total_training_steps
    whole: true
    least: 1
  - keys: ["*.gpu_memory_utilization", "*.top_p"]
    above: 0
    most: 1
  - keys: ["*.lr_warmup_steps_ratio", "*.optimizer_offload_fraction", algorithm.gamma, algorithm.lam]
    least: 0
    most: 1
  - keys: ["*.optim.lr", "*.weight_decay", "*.temperature", "*.clip_ratio", "*.clip_ratio_low", "*.clip_ratio_high",
           "*.kl_loss_coef", "*.kl_coef", "*.clip_grad", "*.lora_rank", data.dataloader_num_workers]
    least: 0
  - {keys: ["*.clip_ratio_c"], above: 1}
  - {keys: ["*.optim.betas"], least: 0, below: 1}
  - {keys: ["*.top_k"], whole: true, least: -1}

# `table` names a list in the release's table. With `open`, code that the user loads may register more names.
# A name may end in the `suffix`, and `joined` names stand between commas. `beside` limits an entry by its neighbours' values.
choices:
  - {keys: [algorithm.adv_estimator], table: advantage, open: true}
  - {keys: ["*.policy_loss.loss_mode"], table: policy-loss, open: true}
  - {keys: [reward.reward_manager.name], table: reward-manager, open: true}
  - {keys: [distillation.distillation_loss.loss_mode], table: distillation-loss, open: true}
  - {keys: ["*.rollout.name", "*.inference.name"], table: engine, open: true}
  - {keys: ["*.loss_agg_mode"], table: aggregation}
  - {keys: [trainer.logger], table: logger}
  - {keys: [actor_rollout_ref.actor.strategy, actor_rollout_ref.ref.strategy, critic.strategy], table: fsdp, backend: dp}
  - {keys: [actor_rollout_ref.actor.strategy, actor_rollout_ref.ref.strategy], values: [megatron], backend: megatron}
  - {keys: ["*.kl_loss_type", algorithm.kl_penalty], table: kl, suffix: +}
  - {keys: [algorithm.kl_ctrl.type], table: kl-control}
  - {keys: [algorithm.pf_ppo.reweight_method], table: reweighting}
  - {keys: ["*.rollout_correction.loss_type"], table: bypass-loss}
  - {keys: ["*.rollout_correction.rollout_is"], table: importance-sampling}
  - {keys: ["*.rollout_correction.rollout_rs"], table: rejection-sampling, joined: true}
  - {keys: ["*.checkpoint.save_contents", "*.checkpoint.load_contents"], table: checkpoint-contents, optional: true}
  - {keys: ["*.checkpoint_engine.backend"], table: checkpoint-engine, open: true, beside: {custom_backend_module: null}}
  - {keys: ["*.multi_turn.format"], table: tool-parser, open: true}
  - {keys: ["*.trace.backend"], table: tracer}
  - {keys: ["*.fused_kernel_options.impl_backend"], table: fused-kernels, optional: true}
  - {keys: ["*.model_dtype"], table: dtype, backend: dp, optional: true}
  - {keys: [trainer.v1.trainer_mode], table: trainer-mode, open: true}
  - keys: ["*.optim.optimizer"]
    values: [AdamW, Adam, Adafactor, Adadelta, Adagrad, Adamax, ASGD, LBFGS, Muon, NAdam, RAdam, RMSprop, Rprop, SGD, SparseAdam]
    beside: {optimizer_impl: torch.optim}
    backend: dp
  - {keys: ["*.optim.lr_decay_style"], values: [constant, linear, cosine, inverse-square-root, WSD], backend: megatron}
  - {keys: ["*.tool_response_truncate_side"], values: [left, middle, right]}
  - {keys: ["*.recompute_granularity"], values: [full, selective]}
  - {keys: ["*.recompute_method"], values: [uniform, block]}
  - {keys: [actor_rollout_ref.rollout.mode], values: [async]}
  - {keys: [data.truncation], values: [error, left, right, middle]}
  - {keys: [distillation.distillation_loss.policy_loss_mode], values: [vanilla]}
  - {keys: [reward.reward_manager.source], values: [register, importlib]}
  - {keys: [trainer.resume_mode], values: [auto, disable, resume_path]}
  - {keys: [trainer.use_legacy_worker_impl], values: [auto, enable, disable]}
