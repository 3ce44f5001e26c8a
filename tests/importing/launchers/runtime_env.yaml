working_dir: ./
env_vars:
  TORCH_NCCL_AVOID_RECORD_STREAMS: "1"
