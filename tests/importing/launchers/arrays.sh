#!/usr/bin/env bash
# Knobs on top, a branch for each device, and arrays.
set -xeuo pipefail

DEVICE=${DEVICE:-$(python3 -c 'import torch_npu' 2>/dev/null && echo npu || echo gpu)}
WEIGHTS=${WEIGHTS:-/home/lin/models/Qwen3-30B-A3B-Base}
SETS=${SETS:-$HOME/data}
prompt=${PROMPT:-1024}
response=$((prompt * 2))
layout=(2 2 8)

MORE=()
case "${DEVICE}" in
    gpu) per_node=8 ;;
    npu)
        per_node=16
        export TASK_QUEUE_ENABLE=1
        MORE+=(+actor_rollout_ref.actor.megatron.override_transformer_config.use_flash_attn=True)
        ;;
    *) echo "no such device" >&2; exit 1 ;;
esac
[ "${layout[1]}" -gt 1 ] && offload=True || offload=False

DATA=(
    data.train_files="['$SETS/gsm8k/train.parquet']"
    data.val_files="['$SETS/gsm8k/test.parquet']"
    data.train_batch_size=${BATCH:-128}  # prompts
    data.max_prompt_length=${prompt}
    data.max_response_length=${response}
    data.filter_overlong_prompts=True
)
ACTOR=(
    actor_rollout_ref.model.path="${WEIGHTS}"
    actor_rollout_ref.actor.optim.lr=1e-6
    actor_rollout_ref.actor.ppo_mini_batch_size=32
    actor_rollout_ref.actor.use_dynamic_bsz=True
    actor_rollout_ref.actor.megatron.tensor_model_parallel_size=${layout[0]}
    actor_rollout_ref.actor.megatron.pipeline_model_parallel_size=${layout[1]}
    actor_rollout_ref.actor.megatron.expert_model_parallel_size=${layout[2]}
    actor_rollout_ref.actor.megatron.expert_tensor_parallel_size=1
    actor_rollout_ref.actor.megatron.param_offload=${offload}
)

python3 -m verl.trainer.main_ppo --config-path=config --config-name='ppo_megatron_trainer.yaml' \
    "${DATA[@]}" "${ACTOR[@]}" "${MORE[@]}" \
    algorithm.adv_estimator=grpo \
    actor_rollout_ref.rollout.name=vllm \
    actor_rollout_ref.rollout.n=8 \
    trainer.logger='["console","tensorboard"]' \
    trainer.experiment_name="$(basename "$WEIGHTS")-${DEVICE}" \
    trainer.nnodes=1 trainer.n_gpus_per_node=${per_node} \
    "$@" 2>&1 | tee "train-$(date +%Y%m%d).log"
