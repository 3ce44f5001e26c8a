# yaml-language-server: $schema=../../schema/recipe.schema.json
# DAPO with FSDP and vLLM. Upstream starts it through its own trainer, with dynamic sampling off; verl's main_ppo then
# does the same work. docs/shipped-recipes.md lists every departure.
version: 1
extends: verl.yaml
source: https://github.com/verl-project/verl/pull/2836
data: {train: dapo-math-17k, val: aime-2024}
settings:
  data:
    max_prompt_length: 2048
    max_response_length: 20480
    truncation: left
    shuffle: false
  actor_rollout_ref:
    model.override_config: {attention_dropout: 0.0, embd_pdrop: 0.0, resid_pdrop: 0.0}
    actor:
      clip_ratio_low: 0.2
      clip_ratio_high: 0.28
      clip_ratio_c: 10.0
      loss_agg_mode: token-mean
      optim: {lr_warmup_steps: 10, weight_decay: 0.1, clip_grad: 1.0}
      ppo_mini_batch_size: 1
      use_dynamic_bsz: true
      ppo_max_token_len_per_gpu: 11264
      ulysses_sequence_parallel_size: 2
      entropy_checkpointing: true
      fsdp_config: {param_offload: true, optimizer_offload: true, forward_prefetch: true}
    rollout:
      n: 16
      tensor_model_parallel_size: 2
      max_num_batched_tokens: 22528
      enforce_eager: true  # verl's default when upstream ran this
      val_kwargs: {do_sample: true, temperature: 1.0}
      # Departure: unset, it is the model's position limit.
      max_model_len: 22528
      # Departure: the fp32 embedding is larger than the default of 2048.
      checkpoint_engine.update_weights_bucket_megabytes: 4096
  reward:
    reward_manager.name: dapo
    reward_kwargs.overlong_buffer_cfg: {enable: true, len: 4096, penalty_factor: 1.0}
  trainer:
    project_name: DAPO
    val_before_train: false
    test_freq: 10
    save_freq: 20
    total_epochs: 1
    total_training_steps: 100
expect:
  reward-rises:
    metric: reward
    rises_by: 0
    source: verl-ascend-recipe, grpo/router_replay/README.md (its acceptance test where there is no GPU baseline)
