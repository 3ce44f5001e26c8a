#!/bin/bash
# Variables, one long command, and DAPO's entry point as a Ray job.
HERE=$(dirname "$0")
STORE=${STORE:-"${HOME}/verl"}
prompt=$((1024 * 2))
response=$((1024 * 8))
sp=2
top_k=-1 # vLLM's word for off

ray job submit --no-wait --runtime-env="${HERE}/runtime_env.yaml" \
    -- python3 -m recipe.dapo.main_dapo \
    data.train_files="${STORE}/data/dapo-math-17k.parquet" \
    data.val_files="${STORE}/data/aime-2024.parquet" \
    data.truncation='left' \
    data.max_prompt_length=${prompt} \
    data.max_response_length=${response} \
    data.gen_batch_size=$((16 * 3)) \
    data.train_batch_size=16 \
    algorithm.adv_estimator=grpo \
    algorithm.filter_groups.enable=False \
    actor_rollout_ref.model.path="${STORE}/models/Qwen3-8B-Base" \
    actor_rollout_ref.model.use_remove_padding=True \
    +actor_rollout_ref.model.override_config.attention_dropout=0. \
    actor_rollout_ref.actor.use_dynamic_bsz=True \
    actor_rollout_ref.actor.ppo_mini_batch_size=1 \
    actor_rollout_ref.actor.ppo_max_token_len_per_gpu=$(((prompt + response) / sp)) \
    actor_rollout_ref.actor.ulysses_sequence_parallel_size=${sp} \
    actor_rollout_ref.actor.grad_clip=1.0 \
    actor_rollout_ref.rollout.n=16 \
    actor_rollout_ref.rollout.top_k="${top_k}" \
    reward_model.overlong_buffer.enable=True \
    reward_model.overlong_buffer.len=2048 \
    reward_model.overlong_buffer.penalty_factor=1.0 \
    trainer.logger=['console'] \
    trainer.n_gpus_per_node=8 \
    trainer.nnodes="${NNODES:-1}" \
    trainer.default_local_dir="${STORE}/checkpoints/dapo"
