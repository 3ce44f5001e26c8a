# yaml-language-server: $schema=../../../../schema/codes.schema.json
title: slime and vime
codes:
  slime-unknown-flag:
    meaning: >-
      slime or its backend has no such flag, and would stop. vime drops unknown flags in silence, so there it means a
      near miss of a known flag, or one of SGLang's.
    fix: Correct or remove the flag.
    settings: [settings, train-backend]
  slime-unlisted-flag:
    meaning: The flag is not in Cairn's table of vime's flags. If vime lacks it too, it has no effect.
    fix: Check its spelling against vime's source.
    settings: [settings]
  slime-flag-value:
    meaning: >-
      The value has the wrong type, choice or range, or the run would train at temperature 0. It is a warning for
      `eps-clip` above 1.
    fix: Give a value of the kind that the finding names, or null to leave the flag out.
    settings: [rollout-temperature, eps-clip]
  slime-derived-flag:
    meaning: Cairn sets this path itself, from the recipe's top-level fields.
    fix: Remove the setting, and write the field.
    settings: [model, models, data, reward]
  slime-missing-flag:
    meaning: A required flag, or one that another flag needs, is absent.
    fix: Set the flag that the finding names.
    settings: [rollout-num-gpus, colocate, label-key]
  slime-conflict:
    meaning: >-
      Two flags exclude each other, two names of one flag differ, or `save-interval` does not divide
      `save-retain-interval`.
    fix: Remove or change one of the two.
    settings: [settings]
  slime-ignored-flag:
    meaning: The trainer never reads the flag, bridge mode does not hand it to the model, or another flag overrules it.
    fix: Remove it.
    settings: [settings, megatron-to-hf-mode]
  slime-model-shape:
    meaning: A model flag differs from the model's `config.json`.
    fix: Remove the flag. Cairn derives it.
    settings: [model]
  slime-model-unknown:
    meaning: >-
      `run`, `show` and `export` need the model's shape as flags, and its `config.json` is not here.
    fix: Run `cairn fetch RECIPE`, or give the model's flags as settings.
    settings: [model, num-layers, hidden-size]
  slime-architecture:
    meaning: For this type of model Cairn derives only the sizes. For the rest Megatron assumes GPT-2.
    fix: Add the model's other flags from the trainer's `scripts/models` as settings.
    settings: [model, normalization, swiglu]
  slime-model-role:
    meaning: No flag of the trainer takes a model in this role.
    fix: Use one of the roles that the finding lists.
    settings: [models]
  slime-no-weights:
    meaning: Raw mode starts from a converted Megatron checkpoint, and the recipe names none.
    fix: Use bridge mode, or name the checkpoint as `ref` in `models`.
    settings: [megatron-to-hf-mode, models]
  slime-raw-mode:
    meaning: With vime's raw mode on NPUs, users report a large mismatch between engine and trainer, and no learning.
    fix: Use bridge mode.
    settings: [megatron-to-hf-mode]
  slime-bridge-mode:
    meaning: >-
      slime's bridge mode fails with pipeline or context parallelism. With PPO it hangs on any model but Qwen3-VL.
    fix: Set those sizes to 1, choose another estimator, or use raw mode.
    settings: [megatron-to-hf-mode, pipeline-model-parallel-size, context-parallel-size, advantage-estimator]
  slime-python-path:
    meaning: >-
      `PYTHONPATH` hides the image's patched Megatron, or the reward file.
    fix: Remove the variable.
    settings: [env.PYTHONPATH]
  slime-routing-replay:
    meaning: Routing replay is on for a model without experts, without slime's own router, or with a vLLM before 0.21.
    fix: Remove the flag, leave the router to Cairn, or choose a newer stack.
    settings: [use-rollout-routing-replay, use-slime-router]
  slime-devices:
    meaning: The pools need more devices than there are, or leave none to train on. Ray would wait forever.
    fix: Give the rollout fewer devices, or colocate it. Without the `actor-num-*` flags, training gets the rest.
    settings: [rollout-num-gpus, colocate, actor-num-nodes, actor-num-gpus-per-node]
  slime-idle-devices:
    meaning: The pools leave some devices unused.
    fix: Remove the `actor-num-*` flags, or give the recipe fewer devices.
    settings: [actor-num-nodes, actor-num-gpus-per-node, hardware.devices]
  slime-engine-size:
    meaning: The rollout's devices do not divide into engines.
    fix: Give an engine a number of devices that divides them.
    settings: [rollout-num-gpus-per-engine, rollout-num-gpus]
  slime-node-size:
    meaning: >-
      `num-gpus-per-node` differs from the node, so engines may be misplaced.
    fix: Remove the flag. Cairn derives it.
    settings: [num-gpus-per-node, hardware.devices]
  slime-batch:
    meaning: >-
      An update is larger than a rollout, leaves a data-parallel rank without a sample, or is at odds with the steps per
      rollout or with static micro-batches. Or over-sampling draws less than a rollout. It is a warning if the update's
      size is not given.
    fix: Take the size that the finding offers.
    settings:
      - global-batch-size
      - rollout-batch-size
      - n-samples-per-prompt
      - num-steps-per-rollout
      - micro-batch-size
      - over-sampling-batch-size
  slime-batch-remainder:
    meaning: Some samples are generated and thrown away, or the ranks get unequal shares.
    fix: Make the update's size a divisor of a rollout's samples, and a multiple of the data-parallel ranks.
    settings: [global-batch-size, rollout-batch-size, n-samples-per-prompt]
  slime-token-budget:
    meaning: >-
      The longest sample exceeds the token budget × CP. It gets a micro-batch of its own, which takes more memory than
      the budget suggests.
    fix: Raise the budget.
    settings: [max-tokens-per-gpu, context-parallel-size, rollout-max-response-len]
  slime-context:
    meaning: >-
      The engine's context is beyond the model's positions, or a prompt leaves no room in it. It is a warning if
      responses may only be cut.
    fix: Lower the length that the finding names.
    settings: [rollout-max-context-len, rollout-max-prompt-len, rollout-max-response-len]
  slime-reward:
    meaning: >-
      `rm-type` is unknown, `reward-key` does not fit its result, `boxed_` stands before a scorer that looks for the box
      itself, or the reward function cannot be used. It is a warning if there is no reward at all.
    fix: Choose a scorer that the finding lists, or write `async def compute_score(args, sample)` in a reward file.
    settings: [rm-type, reward-key, reward.file]
  slime-zero-reward:
    meaning: >-
      `deepscaler` scores only what follows `</think>`. By its name or its template's options, this model does not write
      that, so every reward would be 0.
    fix: Set `rm-type` to `math`.
    settings: [rm-type, apply-chat-template-kwargs]
  slime-idle-kl:
    meaning: The KL loss is on without a coefficient, or has a coefficient while it is off.
    fix: Set both flags, or neither.
    settings: [use-kl-loss, kl-loss-coef]
  slime-no-group:
    meaning: With one sample per prompt, the estimator has no group to compare it with.
    fix: Sample 4 or more.
    settings: [n-samples-per-prompt]
  slime-never-saves:
    meaning: The run never saves a checkpoint.
    fix: Set the interval.
    settings: [save-interval]
  slime-never-evaluates:
    meaning: The recipe has validation data, and never evaluates.
    fix: Set the interval.
    settings: [eval-interval, data.val]
  slime-data:
    meaning: >-
      The data has the wrong format, lacks a column, has too few rows, or has a prompt, label, list of tools or list of
      media of the wrong type. The trainer skips a line that is not JSON or begins with a byte order mark: a warning,
      unless most lines are lost.
    fix: Correct the line that the finding names. Use `.jsonl` in plain UTF-8, or `.parquet`.
    settings: [data.train, data.val, input-key, label-key]
  slime-resume:
    meaning: >-
      In bridge mode slime 0.2.2 always begins at rollout 0, so it cannot be resumed. An asynchronous run with a KL term
      would sample its first two rollouts from the reference model.
    fix: Use raw mode for a run that must be resumed. `--force` resumes an asynchronous run. `cairn merge` gives the weights so far.
    settings: [megatron-to-hf-mode, use-kl-loss, kl-coef]
