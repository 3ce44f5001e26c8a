#!/bin/bash
# slime's style: a sourced model file, groups of flags, and Ray started by hand.
pkill -9 sglang
ray stop --force
set -ex

LINKS=$(nvidia-smi topo -m 2>/dev/null | grep -o 'NV[0-9]*' | wc -l)
if [ "$LINKS" -gt 0 ]; then FAST=1; else FAST=0; fi
HERE="$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")" &>/dev/null && pwd)"
source "${HERE}/models/small.sh"

FILES=(
   --hf-checkpoint /root/Qwen3-4B
   #--hf-checkpoint /root/Qwen3-4B-FP8
   --ref-load /root/Qwen3-4B_torch_dist
   --load /root/out/ --save /root/out --save-interval 20
   --prompt-data /root/dapo-math-17k/dapo-math-17k.jsonl
   --eval-prompt-data aime /root/aime-2024/aime-2024.jsonl
)
WORK=(
   --input-key prompt --label-key label --apply-chat-template --rm-type deepscaler
   --num-rollout 100 --rollout-batch-size 32 --n-samples-per-prompt 8 --global-batch-size 256
   --rollout-max-response-len $((1024 * 8)) --eval-interval 20
   --use-dynamic-batch-size --max-tokens-per-gpu 9216 --tensor-model-parallel-size 2 --sequence-parallel
   --lr 1e-6 --rollout-top-k -1
   --rollout-num-gpus-per-engine 2 --sglang-cuda-graph-bs 1 2 $(seq 4 4 12)
)

export MASTER_ADDR=${MASTER_ADDR:-"127.0.0.1"}
ray start --head --node-ip-address ${MASTER_ADDR} --num-gpus 8
ENV_JSON="{
  \"env_vars\": {\"PYTHONPATH\": \"/root/Megatron-LM/\", \"NCCL_NVLS_ENABLE\": \"${FAST}\"}
}"
ray job submit --address="http://127.0.0.1:8265" --runtime-env-json="${ENV_JSON}" \
   -- python3 train.py --actor-num-nodes 1 --actor-num-gpus-per-node 4 --rollout-num-gpus 4 \
   ${SHAPE[@]} ${FILES[@]} ${WORK[@]}
