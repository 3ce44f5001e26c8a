# yaml-language-server: $schema=../schema/stacks.schema.json
# The compatibility matrix. docs/extending.md explains every key. After a change, run `cairn lock`.
version: 1

archs: [aarch64, x86_64]
chips:
  a2:
    <<: &ascend
      vendor: ascend
      title: Ascend NPU
      device_nodes: ["davinci[0-9]*"]
      torch_device: npu
      ray_resource: NPU
      kubernetes_resource: huawei.com/Ascend910
      collectives: HCCL
      memory_gib: 60.96
      most_per_node: 16
      # From verl's enable_full_determinism and vllm-ascend's FAQ.
      deterministic_env: {HCCL_DETERMINISTIC: "true", LCCL_DETERMINISTIC: "1", CLOSE_MATMUL_K_SHIFT: "1",
                          ATB_MATMUL_SHUFFLE_K_ENABLE: "0", ATB_LLM_LCOC_ENABLE: "0"}
    other_names: [910b]
    tag: 910b
    soc: ascend910b1
    soc_prefix: ascend910b
    smi_name: (ascend)?910b[1-9].*|a2g[0-9].*
    pod_sizes: [1, 2, 4, 8, 16]
  a3:
    <<: *ascend
    other_names: [910c]
    tag: a3
    soc: ascend910_9391
    soc_prefix: ascend910_93
    smi_name: ascend910(_93[0-9]+)?
    pod_sizes: [1, 2, 4, 6, 8, 10, 12, 14, 16]
    per_card: 2
    needs_chip_links: false  # The nodes of one SuperPoD talk over HCCS.
  cuda:
    vendor: nvidia
    title: NVIDIA GPU
    device_nodes: ["nvidia[0-9]*", dxg]  # WSL has one node for all its GPUs.
    torch_device: cuda
    ray_resource: GPU
    kubernetes_resource: nvidia.com/gpu
    collectives: NCCL
    deterministic_env: {CUBLAS_WORKSPACE_CONFIG: ":16:8"}
    stack_of: a2
base: quay.io/ascend/cann:{cann}-{chip}-ubuntu22.04-py{python}
system: [build-essential, ca-certificates, clang-15, cmake, git, libjemalloc2, libnuma-dev, patch, pigz]
stand_in_system: [python3-dev]
installer: uv==0.13.15
indexes:
  pytorch-cpu: https://download.pytorch.org/whl/cpu
  triton-ascend: https://triton-ascend.osinfra.cn/pypi/simple

# Published without wheels. Every other package must have one, so that little is compiled or run to install it.
sdists: [antlr4-python3-runtime, arctic-inference, pylatexenc]

exclude:
  triton: It writes the same import package as triton-ascend, and no mock run compiles a kernel.

mock:
  base: docker.io/library/python:{python}-slim-bookworm
  debian: bookworm
  always: ["ray[default]", psutil]
  requires:
    # verl imports these without declaring them: on a device, vLLM brings them.
    verl: [cachetools, einops, fastapi, msgspec, pillow, pyzmq, uvicorn]
    # These two and their Megatron come as checkouts. On a device, the engine and the layer `megatron` bring these.
    slime: &beside-checkouts [einops, fastapi, pybase64, pyzmq, rich, scipy, setproctitle, six, transformers, uvicorn]
    vime: *beside-checkouts
  omit: [mcp, memray]

layers:
  cann: {requires: []}
  torch-npu:
    requires: [numpy, packaging, psutil, pyyaml, setuptools, wheel]
  vllm-ascend:
    requires: [attrs, cmake, googleapis-common-protos, grpcio-tools, jinja2, nanobind, ninja, setuptools-scm]
  sglang:
    requires: [attrs, cmake, decorator, ninja, pip, pybind11, setuptools-scm]
  megatron:
    requires: [einops, ninja, pybind11, regex, safetensors, scipy, sentencepiece, six, tiktoken]
  verl:
    requires: [bytecode, cachetools, einops, math-verify, mathruler, psutil, qwen-vl-utils, "ray[default]"]
  slime:
    requires: [accelerate, blobfile, datasets, "httpx[http2]", "mcp[cli]", memray, nvidia-modelopt, omegaconf,
               pillow, psutil, pylatexenc, qwen-vl-utils, "ray[default]", sglang-router, tensorboard, wandb]
  vime:
    requires: [accelerate, blobfile, cloudpickle, datasets, "httpx[http2]", "mcp[cli]", memray, numba,
               nvidia-modelopt, omegaconf, openai, pillow, psutil, pylatexenc, qwen-vl-utils, "ray[default]",
               tensorboard, vllm-router, wandb, xxhash, zstandard]

# How each component is obtained, in the order of installation. A row may override any key.
components:
  torch: {layer: torch-npu, mock: true, cpu_index: pytorch-cpu}
  torchvision: {layer: torch-npu, mock: true, cpu_index: pytorch-cpu}
  torchaudio: {layer: torch-npu, cpu_index: pytorch-cpu}
  torch-npu: {layer: torch-npu}
  triton-ascend: {layer: engine}
  transformers: {layer: engine}
  vllm:
    layer: engine
    build: [a2, a3]  # The published wheels are CUDA builds.
    requires_file: requirements/common.txt
    env: {VLLM_TARGET_DEVICE: empty}
  vllm-ascend:
    layer: engine
    git: https://github.com/vllm-project/vllm-ascend.git  # Most of its sdists lack a submodule.
    build: [a3]  # The published wheels are A2 builds.
    needs_cann: true
    env: {COMPILE_CUSTOM_KERNELS: "1"}
  sglang:
    layer: engine
    git: https://github.com/sgl-project/sglang.git
    folder: python
    prepare: [[cp, pyproject_other.toml, pyproject.toml]]
  sgl-kernel-npu:
    layer: engine
    git: https://github.com/sgl-project/sgl-kernel-npu.git
    requires: []
    needs_cann: true
    prepare: [[bash, build.sh, -a, kernels]]
    wheels: output/sgl_kernel_npu*.whl
  torch-memory-saver:
    layer: engine
    git: https://github.com/sgl-project/sgl-kernel-npu.git
    requires: []
    needs_cann: true
    folder: contrib/torch_memory_saver/python
  megatron-core:
    layer: megatron
    mock: true
    git: https://github.com/NVIDIA/Megatron-LM.git
    editable: true  # Only the checkout holds megatron.training.
    requires: []  # It declares CUDA libraries and test tools as run-time dependencies.
  transformer-engine-npu:
    layer: megatron
    git: https://gitcode.com/Ascend/TransformerEngineNPU.git
    needs_cann: true
    editable: true
    requires: []
  megatron-adaptor: {layer: megatron, git: https://gitcode.com/Ascend/MegatronAdaptor.git, editable: true, requires: []}
  mindspeed:
    layer: megatron
    git: https://gitcode.com/Ascend/MindSpeed.git
    editable: true  # It compiles operators from its own sources at run time.
    requires: []
  mbridge: {layer: megatron, mock: true, requires: []}
  megatron-bridge: {layer: megatron, mock: true, path: src, requires: []}  # It declares CUDA-only packages.
  transferqueue: {layer: trainer, mock: true}
  verl: {layer: trainer, mock: true}
  slime: {layer: trainer, git: https://github.com/THUDM/slime.git, editable: true, path: ., requires: []}
  vime: {layer: trainer, git: https://github.com/vllm-project/vime.git, editable: true, path: ., requires: []}

# Held in every row, unless the row pins the same name.
pins:
  numpy: {version: 1.26.0, reason: "CANN's Python code needs numpy 1, and MindSpeed declares at most 1.26.0."}
  pyarrow: {version: 22.0.0, reason: The newest releases refuse to import under numpy 1.}
  pandas: {version: 2.3.3, reason: The trainers' releases predate pandas 3.}
  ray: {version: 2.61.0, reason: "The release on which Cairn's start-up, isolation and clean-up are tested."}
  setuptools: {version: 80.10.2, reason: "vLLM builds only with a release below 81, and verl imports pkg_resources."}
  nanobind: {version: 2.9.2, reason: arctic-inference builds with exactly this release.}

# The fix that `check` prints also names the next stack without the defect. A `source` such as verl#6935 is upstream's
# pull request or issue.
defects:
  megatron-layer-offset:
    severity: error
    when: {backend: megatron}
    message: verl 0.7.1's Megatron workers pass an argument that Megatron 0.12.1 lacks, so the first forward pass fails.
  mbridge-fp8:
    severity: error
    when: {<<: &mbridge {backend: megatron, actor_rollout_ref.actor.megatron.vanilla_mbridge: "true"},
           model: "deepseek-ai/deepseek-v3*", model_type: none}
    also: [{<<: *mbridge, model_type: deepseek_v3, quantization: fp8}]
    message: mbridge 0.15.1 unpacks DeepSeek's FP8 weights on the device "cuda", which an NPU host lacks.
    fix: Or convert the weights to BF16 first.
  mbridge-model:
    severity: error
    when: {<<: *mbridge, model_type: "qwen3_vl*|qwen3_5*|qwen3_next"}
    message: mbridge 0.15.1 has no Qwen3-VL, Qwen3-Next or Qwen3.5, so Megatron stops at "Unregistered model type".
    fix: Or use FSDP.
  bridge-model:
    severity: error
    when: {backend: megatron, actor_rollout_ref.actor.megatron.vanilla_mbridge: "false", model_type: "qwen3_5*|qwen3_vl*"}
    message: Megatron-Bridge 0.3.1 has no Qwen3.5, and its Qwen3-VL fails under transformers 5 in the first forward pass.
    fix: Or use FSDP.
  bridge-frozen-model:
    severity: error
    when: {backend: megatron, model_type: qwen3_vl_moe,
           actor_rollout_ref.actor.megatron.override_transformer_config.freeze_language_model: none}
    message: Megatron-Bridge 0.5.0 freezes the language and the vision model of Qwen3-VL's MoE, so only the projector learns.
    fix: Set freeze_language_model and freeze_vision_model to false, in actor_rollout_ref.actor.megatron.override_transformer_config.
  fsdp-qwen3-moe:
    severity: error
    when: {backend: fsdp, model: "*qwen3-[0-9]*b-a[0-9]*b*|*qwen3-coder-*-a[0-9]*b*", model_type: none}
    also: [{backend: fsdp, model_type: qwen3_moe}]
    message: verl 0.8.0's NPU code for Qwen3's experts fails under transformers 5.3.0 in the first forward pass.
    fix: Or set model_engine to megatron.
    source: verl#6708
  fsdp-packed-experts:
    severity: error
    when: {backend: fsdp, model: "*qwen3-next-*", model_type: none}
    also: [{backend: fsdp, model_type: qwen2_moe|qwen3_next}]
    message: Under transformers 5, verl 0.8.0 sends FSDP's experts as one packed tensor, and vLLM expects one for each.
    fix: Or set model_engine to megatron.
    source: verl#6896
  fsdp-offload-save:
    severity: error
    when: {actor_rollout_ref.actor.strategy: fsdp2, actor_rollout_ref.actor.fsdp_config.offload_policy: "true",
           trainer.save_freq: "[1-9]*"}
    message: With FSDP2's offload policy, verl 0.8.0 fails on an NPU when it saves a checkpoint.
    fix: Or turn offload_policy off, and use param_offload and optimizer_offload.
    source: verl#6604
  bridge-permute-fusion:
    severity: error
    when: {backend: megatron, model_type: qwen3_moe, actor_rollout_ref.actor.megatron.vanilla_mbridge: "false",
           actor_rollout_ref.actor.megatron.override_transformer_config.moe_permute_fusion: none}
    message: Megatron-Bridge turns on fused permutation, and MindSpeed 0.16 supplies that only if the settings ask for it.
    fix: Or set actor_rollout_ref.actor.megatron.override_transformer_config.moe_permute_fusion to true or false.
  rollout-data-parallel:
    severity: error
    when: {actor_rollout_ref.rollout.name: vllm, rollout.ranks_per_node: "[2-9]|[1-9][0-9]*"}
    message: verl 0.8.0's weight sync gives the data-parallel vLLM ranks on one node the same socket.
    fix: Or set actor_rollout_ref.rollout.data_parallel_size to 1.
    source: verl#6620
  rollout-dense-data-parallel:
    severity: error
    when: {actor_rollout_ref.rollout.data_parallel_size: &several "[2-9]|[1-9][0-9]*", actor_rollout_ref.rollout.expert_parallel_size: "1",
           actor_rollout_ref.rollout.name: vllm}
    message: verl 0.7 gives vLLM its data-parallel size only together with expert parallelism, and the start then hangs.
    fix: Or set actor_rollout_ref.rollout.data_parallel_size to 1.
    source: verl#5609
  offloaded-head:
    severity: error
    when: {actor_rollout_ref.model.enable_activation_offload: "true", actor_rollout_ref.actor.strategy: fsdp2, tied: "false",
           actor_rollout_ref.model.use_fused_kernels: "false"}
    message: Under FSDP2, verl scales in place the logits that activation offload holds, so the first update fails.
    fix: Or turn enable_activation_offload off.
    source: verl#6935
  fused-with-padding:
    severity: error
    when: {<<: &fused {actor_rollout_ref.model.use_fused_kernels: "true", backend: fsdp}, workers: new,
           actor_rollout_ref.model.use_remove_padding: "false"}
    message: With padding, verl's fused kernels return log-probabilities of the wrong shape, so the first step fails.
    fix: Or set actor_rollout_ref.model.use_remove_padding to true.
    source: verl#6846
  fused-with-ulysses:
    when: {<<: *fused, actor_rollout_ref.actor.ulysses_sequence_parallel_size: *several}
    also: [{<<: *fused, actor_rollout_ref.actor.fsdp_config.ulysses_sequence_parallel_size: *several}]
    message: verl 0.7's fused kernels score the last token of each Ulysses slice against the wrong label.
    fix: Or turn use_fused_kernels off.
    source: verl#6268
  fused-sharded-head:
    severity: error
    when: {<<: &sharded-head {<<: *fused, actor_rollout_ref.actor.strategy: fsdp2, tied: "false",
                              actor_rollout_ref.model.fused_kernel_options.impl_backend: torch},
           model_type: "llama|mistral|qwen2*|qwen3|qwen3_moe"}
    message: Under FSDP2, verl's fused kernels get a shard of the output layer, and fail at "mixed torch.Tensor and DTensor".
    fix: Turn use_fused_kernels off, or set the strategy to fsdp.
    source: verl's models/transformers/dense_common.py
  fused-sharded-vision-head:
    severity: error
    when: {<<: *sharded-head, model_type: "qwen3_vl*"}
    message: Under FSDP2, verl's fused kernels get a shard of Qwen3-VL's output layer, so the first step fails.
    fix: Or turn use_fused_kernels off.
    source: verl#6659
  triton-kernels:
    when: {<<: *fused, actor_rollout_ref.model.fused_kernel_options.impl_backend: triton}
    also: [{actor_rollout_ref.model.use_fused_kernels: "true", backend: megatron, actor_rollout_ref.model.use_remove_padding: "true"}]
    message: verl's Triton kernel for the log-probabilities is tiled for GPUs, and a user reports "ub overflow" from it on an A2.
    fix: Turn use_fused_kernels off, or with FSDP set fused_kernel_options.impl_backend to torch.
    source: verl#7950
  merged-lora:
    severity: error
    when: {actor_rollout_ref.model.lora.merge: "true", actor_rollout_ref.model.lora_rank: "[1-9]*", actor_rollout_ref.actor.strategy: fsdp2,
           workers: new, entry: ppo|fully-async|one-step-off}
    message: Under FSDP2, verl undoes the merge of the adapter before it sends the weights, so the engine samples from the base model.
    fix: Or turn lora.merge off, or set the strategy to fsdp.
    source: verl#7014
  packed-linear-attention:
    when: {model_type: "qwen3_5*", backend: fsdp, actor_rollout_ref.model.use_remove_padding: "true"}
    message: verl 0.8.0 does not tell Qwen3.5's linear attention where packed samples end, so its state passes from one to the next.
    fix: Or turn use_remove_padding off.
    source: verl#6660
  plain-optimizer-save:
    severity: error
    when: {actor_rollout_ref.actor.megatron.use_distributed_optimizer: "false", backend: megatron, trainer.save_freq: "[1-9]*"}
    message: Without Megatron's distributed optimizer, verl 0.8.0 fails when it saves a checkpoint.
    fix: Or set use_distributed_optimizer to true.
    source: verl#5782
  batch-invariant-attention:
    severity: error
    when: {actor_rollout_ref.actor.megatron.override_transformer_config.use_flash_attn_npu_batch_invariant: "true",
           actor_rollout_ref.actor.megatron.override_transformer_config.use_flash_attn: "true|none"}
    message: verl 0.8.0 asks MindSpeed for two kinds of attention, and it stops at "the patch of forward exist".
    fix: Or set actor_rollout_ref.actor.megatron.override_transformer_config.use_flash_attn to false.
    source: verl#6674
  async-fsdp1:
    severity: error
    when: {entry: fully-async, algorithm.rollout_correction.bypass_mode: "false", actor_rollout_ref.actor.strategy: fsdp}
    message: To recompute old log-probabilities, verl 0.8.0 sets the weights aside in a way that works only with FSDP2.
    fix: Or set actor_rollout_ref.actor.strategy to fsdp2.
    source: verl#7306
  hccl-weight-sync:
    when: {rollout.has_own_devices: "true", actor_rollout_ref.rollout.checkpoint_engine.backend: nccl}
    message: verl 0.9.0 broadcasts the weights from a second thread, which upstream took back for errors of HCCL.
    source: verl#7488
  top-k-fsdp2:
    severity: error
    when: {distillation.enabled: "true", distillation.distillation_loss.loss_mode: forward_kl_topk, actor_rollout_ref.actor.strategy: fsdp2}
    message: verl's top-k distillation loss does not know the strategy fsdp2, so the first update fails.
    fix: Or set actor_rollout_ref.actor.strategy to fsdp.
    source: verl 0.9.1's trainer/distillation/losses.py
  reinforce-turns:
    when: {algorithm.adv_estimator: reinforce_plus_plus, actor_rollout_ref.rollout.multi_turn.enable: "true"}
    also: [{algorithm.adv_estimator: reinforce_plus_plus, actor_rollout_ref.rollout.agent.default_agent_loop: tool_agent}]
    message: verl's REINFORCE++ drops the return at each tool response, so only the last turn gets the reward.
    fix: Or use another estimator.
    source: verl#7300
  uneven-micro-batches:
    when: {workers: legacy, backend: fsdp, actor_rollout_ref.actor.use_dynamic_bsz: "true", data_parallel: *several}
    message: verl 0.7.1's FSDP ranks do not agree on a number of micro-batches, and the run hangs once their numbers differ.
    fix: Or set trainer.use_legacy_worker_impl to disable.
    source: verl#5591
  kl-plus:
    severity: error
    when: {actor_rollout_ref.actor.kl_loss_type: "*+", actor_rollout_ref.actor.use_kl_loss: "true"}
    also: [{algorithm.kl_penalty: "*+", algorithm.use_kl_in_reward: "true"}]
    message: verl 0.7 does not find a KL estimator whose name ends in +, so the first step fails.
    fix: Or leave the + out.
    source: verl#6058
  token-baseline:
    severity: error
    when: {algorithm.adv_estimator: "*optimal_token_baseline"}
    message: verl 0.7.1 calls this estimator without the old log-probabilities, so the first step fails.
    source: verl#5615
  strategy-not-passed:
    when: {workers: new, actor_rollout_ref.actor.strategy: fsdp2, actor_rollout_ref.actor.fsdp_config.strategy: fsdp}
    message: verl 0.7's new workers take their strategy from fsdp_config, and so train with FSDP1.
    fix: Or set actor_rollout_ref.actor.fsdp_config.strategy to fsdp2 too.
    source: verl#5885
  tool-truncation:
    when: {actor_rollout_ref.rollout.multi_turn.tool_response_truncate_side: left|right}
    message: verl 0.7 keeps the side of a long tool response that it is told to cut off.
    fix: Or name the other side.
    source: verl#6313
  summed-loss:
    when: {actor_rollout_ref.actor.loss_agg_mode: seq-mean-token-sum-norm}
    message: verl 0.7.0 sums this loss over the sequences and takes no mean, so it grows with the batch.
    source: verl#5417
  last-checkpoint:
    when: {trainer.max_actor_ckpt_to_keep: "1"}
    message: verl 0.7.0 deletes the only checkpoint before it writes the next, so a failed save leaves none.
    fix: Or keep 2.
    source: verl#4873
  slime-bshd:
    severity: error
    when: {qkv-format: bshd, backend: megatron}
    message: In the format bshd, slime 0.2.2 reads a variable that it has not set, so the first forward pass fails.
    fix: Remove qkv-format.
    source: slime#1649
  slime-whitening:
    when: {normalize-advantages: "true", context-parallel-size: *several, backend: megatron}
    message: slime 0.2.2 normalizes the advantages of each context-parallel slice by the statistics of that slice alone.
    fix: Set context-parallel-size to 1.
    source: slime#2235
  slime-mtp-layers:
    severity: error
    when: {enable-mtp-training: "true", mtp-num-layers: *several}
    message: slime 0.2.2 logs the loss of multi-token prediction as one number, and fails with several layers.
    fix: Set mtp-num-layers to 1.
    source: slime#2132
  slime-correct-samples:
    severity: error
    when: {log-correct-samples: "true", data_parallel: *several, backend: megatron}
    message: slime 0.2.2 looks up one rank's samples by their places in the whole rollout, and fails with an IndexError.
    fix: Remove log-correct-samples.
    source: slime#2234
  slime-evaluation-only:
    severity: error
    when: {num-rollout: "0", lr-decay-iters: none, backend: megatron, debug-rollout-only: "none|false"}
    message: With no rollout to train on, slime 0.2.2 builds a schedule of 0 steps, which Megatron refuses.
    fix: Set lr-decay-iters to 1.
    source: slime#2296
  slime-start-rollout:
    when: {start-rollout-id: "[1-9]*", megatron-to-hf-mode: bridge}
    message: In bridge mode slime 0.2.2 overwrites start-rollout-id with 0.
    fix: Remove it.
    source: slime#2236

stacks:
  - trainer: verl
    cann: 8.2.RC1
    python: "3.11"
    evidence: published
    source: verl v0.6.1, docker/ascend/Dockerfile.ascend_8.2.rc1_a2
    build_only: true
    components:
      torch: 2.5.1
      torchvision: 0.20.1
      torchaudio: 2.5.1
      torch-npu: 2.5.1.post1
      transformers: 4.52.4
      vllm: 0.9.1
      vllm-ascend: {version: 0.9.1, ref: v0.9.1, commit: 0740d10211fcdcaa00d29e8659d7de892f5ed4d8}
      megatron-core: &megatron-12
        {version: 0.12.1, ref: core_v0.12.1, commit: a845aa7e12b3a117e24c2352b9e3e60bad2e3a17, release: 0.12.1}
      mindspeed: &mindspeed-early {version: 0.12.1, commit: f2b0977ec85f0ce3906e34df1e1aafed7b22cafd}
      mbridge: 0.15.1
      verl: 0.6.1
    pins:
      ray: {version: 2.46.0, reason: verl 0.6.1 pins it for NPUs.}
      accelerate: {version: 1.12.0, reason: The newest releases need torch 2.6.}
      peft: {version: 0.17.1, reason: Later releases need a newer transformers.}
    defects: [mbridge-fp8, mbridge-model]

  - trainer: verl
    cann: 8.3.RC1
    python: "3.11"
    evidence: published
    source: verl v0.7.0, docker/ascend/Dockerfile.ascend_8.3.rc1_a2
    driver: 25.3.RC1
    components:
      torch: 2.7.1
      torchvision: 0.22.1
      torchaudio: 2.7.1
      torch-npu: 2.7.1
      triton-ascend: 3.2.0rc4
      transformers: 4.57.6
      vllm: 0.11.0
      vllm-ascend: {version: 0.11.0rc1, ref: v0.11.0rc1, commit: c5fe179cef7f91096c5090bdd3de846cab92b736}
      megatron-core: *megatron-12
      mindspeed: *mindspeed-early
      mbridge: 0.15.1
      verl: 0.7.0
    defects: [mbridge-fp8, mbridge-model, rollout-dense-data-parallel, fused-with-padding, fused-with-ulysses, triton-kernels,
              reinforce-turns, kl-plus, strategy-not-passed, tool-truncation, summed-loss, last-checkpoint]

  - trainer: verl
    cann: 8.5.0
    python: "3.11"
    evidence: published
    source: verl v0.7.1, docker/ascend/Dockerfile.ascend_8.5.0_a2
    driver: "25.5"
    components:
      torch: 2.8.0
      torchvision: 0.23.0
      torchaudio: 2.8.0
      torch-npu: 2.8.0.post2
      triton-ascend: 3.2.0
      transformers: 4.57.6
      vllm: 0.13.0
      vllm-ascend: {version: 0.13.0, ref: v0.13.0, commit: 6281c1207a7a499e9f23a42b3a1e7027469f2b10}
      megatron-core: *megatron-12
      mindspeed:
        {version: 0.12.1, ref: 2.3.0_core_r0.12.1, commit: 674226a15a8214cc0c78f986b0b89fbe6b879ba1}
      mbridge: 0.15.1
      verl: 0.7.1
    defects: [megatron-layer-offset, mbridge-fp8, mbridge-model, rollout-dense-data-parallel, offloaded-head, fused-with-padding,
              fused-with-ulysses, triton-kernels, merged-lora, reinforce-turns, uneven-micro-batches, kl-plus, token-baseline,
              strategy-not-passed, tool-truncation, fused-sharded-head, fused-sharded-vision-head]

  - trainer: verl
    cann: 8.5.1
    python: "3.11"
    evidence: inferred
    source: vllm-ascend v0.18.0's image, with verl 0.8.0 and its transformers, triton-ascend and Megatron from the 9.0.0 row
    driver: "25.5"
    left_out: The image's torch-npu 2.9.0.post1, which is on no index; upstream does not say what it fixes.
    cautions:
      - arch: x86_64
        text: vllm-ascend's release notes for 0.18.0 tell x86_64 hosts to leave CANN 8.5.1 for 9.0.0 (--cann 9.0.0).
    components:
      torch: 2.9.0
      torchvision: 0.24.0
      torchaudio: 2.9.0
      torch-npu: 2.9.0
      triton-ascend: &triton-vendor {version: 3.2.1, index: triton-ascend, requires: [attrs, decorator, pybind11, scipy]}
      transformers: 5.3.0
      vllm: 0.18.0
      vllm-ascend: {version: 0.18.0, ref: v0.18.0, commit: e18643f8a4d5bd9990727654318ad069ea0b56e2}
      megatron-core: &megatron-16
        {version: 0.16.2, ref: core_r0.16.0, commit: ddc0d6774783b032ddceacc5714e653651daecb9, release: 0.16.1}
      mindspeed: &mindspeed-16 {version: 0.16.0, ref: core_r0.16.0, commit: e4772499f7eb9fa9a68919dd1eaddef00e915b2d}
      mbridge: 0.15.1
      transferqueue: 0.1.7
      verl: 0.8.0
    overrides:
      transformers: &transformers-5
        reason: vLLM 0.18.0 asks for a release below 5, under which verl 0.8.0 skips its NPU operators.
      opencv-python-headless: &opencv
        version: 4.11.0.86
        reason: vLLM asks for a release that needs numpy 2.
      triton-ascend: &triton-fixed
        reason: vllm-ascend 0.18.0 declares 3.2.0, which crashes under many requests at once; verl 0.8.0 takes 3.2.1.
      numpy: &numpy-triton
        version: 1.26.4
        reason: triton-ascend pins it, against MindSpeed's cap of 1.26.0.
    defects: &verl-8-defects
      [mbridge-fp8, mbridge-model, fsdp-qwen3-moe, fsdp-packed-experts, fsdp-offload-save, rollout-data-parallel, offloaded-head,
       fused-with-padding, triton-kernels, merged-lora, packed-linear-attention, plain-optimizer-save, batch-invariant-attention,
       async-fsdp1, top-k-fsdp2, reinforce-turns, fused-sharded-head, fused-sharded-vision-head]

  - trainer: verl
    cann: 9.0.0
    python: "3.11"
    evidence: published
    source: verl v0.8.0, docker/ascend/Dockerfile.ascend_9.0.0_a2, with the Megatron and MindSpeed of its install guide
    driver: 26.0.rc1
    left_out: >-
      Megatron-Bridge. Upstream's later image pairs it with verl's branch release/v0.8.0; the release 0.8.0 itself imports
      names that came with Megatron-Bridge 0.5.0, which needs Python 3.12 and Megatron 0.18.
    components:
      torch: 2.9.0
      torchvision: 0.24.0
      torchaudio: 2.9.0
      torch-npu: 2.9.0.post2
      triton-ascend: *triton-vendor
      transformers: 5.3.0
      vllm: 0.18.0
      vllm-ascend:
        version: 0.18.0
        build: [a2, a3]
        ref: releases/v0.18.0
        commit: 35b0fdf7d57aee5bd93793e03506ae2d85959595
        release: 0.18.0
      megatron-core: *megatron-16
      mindspeed: *mindspeed-16
      mbridge: 0.15.1
      transferqueue: 0.1.7
      verl: 0.8.0
    overrides:
      transformers: *transformers-5
      opencv-python-headless: *opencv
      torch-npu: {reason: "vllm-ascend's branch has moved on from the 0.18.0 release, whose metadata is all that the index has."}
      triton-ascend: *triton-fixed
      numpy: *numpy-triton
    defects: *verl-8-defects

  - trainer: verl
    cann: 9.1.0
    python: "3.12"
    evidence: published
    source: verl v0.9.0, docker/ascend/Dockerfile.ascend_9.1.0_a2, with the Megatron-Bridge release for its Megatron
    driver: 26.0.rc1
    components:
      torch: 2.10.0
      torchvision: 0.25.0
      torchaudio: 2.10.0
      torch-npu: 2.10.0.post4
      triton-ascend: &triton-9-1 {version: 3.2.2, index: triton-ascend, requires: [attrs, decorator, pybind11, scipy]}
      transformers: 5.5.4  # Upstream names three; only this one meets every declared range.
      vllm: &vllm-23 {version: 0.23.0, requires: [setuptools-rust]}
      vllm-ascend: &vllm-ascend-23
        version: 0.23.0
        ref: v0.23.0
        commit: 5cb98caaadeff42b5b62b996e34bb2aaa29d20fd
        # Its CMake files would download these during the build, which has no network.
        downloads: &operator-tools
          csrc/third_party/pkg/abseil-cpp-20230802.1.tar.gz:
            https://gitcode.com/cann-src-third-party/abseil-cpp/releases/download/20230802.1/abseil-cpp-20230802.1.tar.gz
          csrc/third_party/pkg/protobuf-25.1.tar.gz:
            https://gitcode.com/cann-src-third-party/protobuf/releases/download/v25.1/protobuf-25.1.tar.gz
          csrc/third_party/pkg/json.zip: https://gitcode.com/cann-src-third-party/json/releases/download/v3.11.3/include.zip
          csrc/third_party/makeself/makeself.tar.gz:
            https://gitcode.com/cann-src-third-party/makeself/releases/download/release-2.5.0-patch1.0/makeself-release-2.5.0-patch1.tar.gz
        prepare: &unpack-operator-tools
          - [python, -m, zipfile, -e, csrc/third_party/pkg/json.zip, csrc/third_party/json]
          - [tar, -xf, csrc/third_party/makeself/makeself.tar.gz, -C, csrc/third_party/makeself, --strip-components=1]
      megatron-core: *megatron-16
      mindspeed: *mindspeed-16
      mbridge: 0.15.1
      megatron-bridge: {version: 0.3.1, requires: &bridge-imports [nvidia-modelopt, omegaconf, rich, six]}
      transferqueue: 0.1.8
      verl: 0.9.0
    overrides:
      opencv-python-headless: *opencv
      numpy:
        version: 1.26.4
        reason: triton-ascend pins it, and verl's own image ends on numpy 1 although verl 0.9.0 declares numpy 2.
      transformers:
        reason: Megatron-Bridge 0.3.1 declares a release below 5, and verl 0.9.0 and vllm-ascend need 5.5.
      hydra-core: &hydra
        version: 1.3.8
        reason: Megatron-Bridge caps it at 1.3.2 for its own launchers, which verl does not use.
    defects: [mbridge-fp8, mbridge-model, bridge-model, bridge-permute-fusion, triton-kernels, hccl-weight-sync, top-k-fsdp2,
              fused-sharded-head]

  - trainer: verl
    cann: 9.1.0
    python: "3.12"
    evidence: published
    source: verl 5d5d631c, docker/ascend/Dockerfile.ascend_9.1.0_a2_v0.9.1
    driver: 26.0.rc1
    left_out: >-
      MindSpeed-Ops and MindSpeed-Bridge, whose requirements could not be read; verl imports neither. The later commits
      of the branches release/v0.9.1 of verl and releases/v0.23.0 of vllm-ascend.
    components:
      torch: 2.10.0
      torchvision: 0.25.0
      torchaudio: 2.10.0
      torch-npu: 2.10.0.post4
      triton-ascend: *triton-9-1
      transformers: 5.10.4
      vllm: *vllm-23
      vllm-ascend: *vllm-ascend-23
      megatron-core: {version: 0.18.0, ref: core_v0.18.0, release: 0.18.0}
      transformer-engine-npu: {version: HEAD, ref: HEAD}  # Upstream takes the default branch.
      megatron-adaptor: {version: 0.18.0, ref: core_r0.18.0}
      mindspeed: {version: 0.18.0, ref: core_r0.18.0}
      megatron-bridge: {version: 0.5.0, requires: *bridge-imports}
      transferqueue: 0.1.10
      verl: 0.9.1
    overrides:
      opencv-python-headless: *opencv
      numpy:
        version: 1.26.4
        reason: triton-ascend pins it, and verl's own image ends on numpy 1 although verl 0.9.1 declares numpy 2.
      transformers:
        reason: verl's own image ends on it, although vllm-ascend declares 5.5.4 and Megatron-Bridge 5.8.
      hydra-core: *hydra
    defects: [bridge-frozen-model, triton-kernels, fused-sharded-head]

  - trainer: slime
    cann: 8.5.0
    python: "3.11"
    evidence: published
    published_for: {chips: [a3], archs: [aarch64]}
    source: slime's guide, docker/npu_patch/README.md
    driver: 25.3.RC1
    patches_from: {git: https://github.com/THUDM/slime.git, commit: d38dc29c9d72c88d221e12c320fc6aa41982e5a2}
    components:
      torch: 2.8.0
      torchvision: 0.23.0
      torchaudio: 2.8.0
      torch-npu: 2.8.0
      triton-ascend: 3.2.0
      transformers: 4.57.1
      sglang:
        version: 0.5.7
        commit: dce8b0606c06d3a191a24c7b8cbe8e238ab316c9
        patches:
          - {path: docker/patch/v0.5.7/sglang.patch, commit: 2418a7844abe4d490a1676dcf88fc3401adab362}
          - {path: docker/npu_patch/sglang.patch}
        # Those of SGLang 0.5.7's extra srt_npu, which no wheel's metadata holds.
        requires: [aiohttp, anthropic, blobfile==3.0.0, build, compressed-tensors, datasets, decord2, einops, fastapi,
                   gguf, grpcio==1.75.1, grpcio-reflection==1.75.1, grpcio-tools==1.75.1, hf-transfer, interegular,
                   ipython, "llguidance<0.8", modelscope, msgspec, openai==2.6.1, openai-harmony==0.0.4, orjson,
                   outlines==0.1.11, partial-json-parser, pillow, prometheus-client, py-spy, pybase64, pydantic,
                   python-multipart, pyzmq, requests, scipy, sentencepiece, setproctitle, soundfile==0.13.1, tiktoken,
                   timm==1.0.16, torchao==0.9.0, tqdm, uvicorn, uvloop, xgrammar==0.1.27]
      sgl-kernel-npu: {version: 2026.2.1, ref: 2026.02.01}
      torch-memory-saver: {version: 0.0.8, ref: 2026.02.01}
      megatron-core:
        version: 0.16.0rc0
        mock: false
        commit: 3714d81d418c9f1bca4594fc35f9e8289f652862
        patches:
          - {path: docker/patch/v0.5.7/megatron.patch, commit: 2418a7844abe4d490a1676dcf88fc3401adab362}
          - {path: docker/npu_patch/megatron.patch}
      mindspeed: &mindspeed-14
        version: 0.14.1
        commit: fc63de5c48426dd019c3b3f39e65f5bdf56e4086
        patches: [{path: docker/npu_patch/mindspeed.patch}]
      mbridge: &mbridge-git
        {version: 0.15.1, git: https://github.com/ISEEKYAN/mbridge.git, commit: 89eb10887887bc74853f89a4de258c0702932a1c}
      megatron-bridge:
        version: dev_rl
        release: 0.3.1
        git: https://github.com/fzyzcjy/Megatron-Bridge.git
        commit: 35b4ebfc486fb15dcc0273ceea804c3606be948a
        patches: [{path: docker/npu_patch/megatron-bridge.patch}]
      slime:
        version: 0.2.2
        ref: v0.2.2
        commit: 2418a7844abe4d490a1676dcf88fc3401adab362
        patches: [{path: docker/npu_patch/slime.patch}]
    pins:
      nvidia-modelopt: {version: 0.41.0, reason: The newest releases need torch 2.10.}
    overrides:
      numpy: {version: 1.26.0, reason: "slime's guide ends on it, as MindSpeed asks, although decord2 declares 1.26.4."}
    defects: [slime-bshd, slime-whitening, slime-mtp-layers, slime-correct-samples, slime-evaluation-only, slime-start-rollout]

  - trainer: vime
    cann: 9.0.0
    python: "3.12"
    evidence: published
    published_for: {chips: [a3], archs: [aarch64]}
    source: vime 44773c08, docker/Dockerfile.npu
    driver: 26.0.rc1
    patches_from: {git: https://github.com/vllm-project/vime.git, commit: 44773c08571d028822790f4aba90ebd5d9f6e790}
    components:
      torch: 2.10.0
      torchvision: 0.25.0
      torchaudio: 2.10.0
      torch-npu: 2.10.0
      triton-ascend: *triton-vendor
      transformers: 5.5.4
      vllm:
        version: 0.22.1
        requires: [setuptools-rust]
        patches: [{path: docker/npu_patch/vllm.patch}]
      vllm-ascend:
        version: 0.22.1rc1
        ref: v0.22.1rc1
        commit: 5f6faa0cb8830f667266f3b8121cd1383606f2a1
        release: 0.22.1rc1
        build: [a2, a3]
        downloads: *operator-tools
        prepare: *unpack-operator-tools
        patches: [{path: docker/npu_patch/vllm-ascend.patch}]
      torch-memory-saver: {version: 0.0.8, ref: 2026.6.0}
      megatron-core:
        version: 0.16.0rc0
        mock: false
        commit: 3714d81d418c9f1bca4594fc35f9e8289f652862
        patches: [{path: docker/npu_patch/megatron_comm.patch}, {path: docker/npu_patch/megatron.patch}]
      mindspeed: *mindspeed-14
      mbridge: *mbridge-git
      megatron-bridge:
        version: bridge
        release: 0.3.1
        git: https://github.com/radixark/Megatron-Bridge.git
        commit: 3fd3768045422d0aa5c97e90a4e6c659aea9acb9
        patches: [{path: docker/npu_patch/megatron-bridge.patch}]
      vime: {version: 44773c08, commit: 44773c08571d028822790f4aba90ebd5d9f6e790}
    overrides:
      transformers: {reason: "The mock image's Megatron-Bridge 0.3.1 declares a release below 5, and vllm-ascend needs 5.5."}
      opencv-python-headless: *opencv
      numpy: *numpy-triton
