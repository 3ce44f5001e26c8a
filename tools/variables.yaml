# Every CAIRN_* variable of the source, for docs/reference/variables.md.
- title: Settings of the machine
  note: Export these in your shell. The mirrors, the CA and the proxies enter no lock, tag or image.
  variables:
    DATA_PATH:
      meaning: The data root, which holds weights, data and runs. `--data-path` overrides it.
      default: "`../verlData`"
    CAIRN_CACHE:
      meaning: The folder for downloads, git sources, environments and build logs.
      default: "`cairn` in `XDG_CACHE_HOME`, else in `~/.cache`"
    CAIRN_INDEX_URL: {meaning: The Python package index., default: "pip's setting, then uv's"}
    CAIRN_MIRRORS:
      meaning: >-
        `PREFIX=MIRROR` pairs, separated by spaces or commas, for registries, git hosts, vendors' indexes and apt
        archives. The longest prefix wins, and the mirror `off` means do not try.
    CAIRN_DEBIAN_MIRROR:
      meaning: Debian's archive, for a base image that Cairn makes when no registry gives one.
      default: The host's apt sources
    CAIRN_CA_BUNDLE:
      meaning: A PEM file with all CAs to trust.
      default: "`REQUESTS_CA_BUNDLE`, `SSL_CERT_FILE`, pip's, then the system's"
    CAIRN_REGISTRY:
      meaning: The registry of your built images. `build` and `run` pull from it before they build.
    CAIRN_BUILDER: {meaning: "How layers are built: `buildx` or `commit`.", default: "`buildx` where it is installed"}
    CAIRN_HUB: {meaning: "Where `fetch` downloads from: `huggingface` or `modelscope`.", default: "`huggingface`"}
    CAIRN_STACKS: {meaning: A folder with your own `stacks.yaml` and its locks., default: The shipped matrix}
    CAIRN_TRAINERS: {meaning: "Folders of further trainers, separated by `:`."}
    CAIRN_PROBE_SECONDS: {meaning: "The time limit of one probe of a host, such as `npu-smi`.", default: "30"}

- title: Other programs' variables that Cairn follows
  variables:
    DOCKER_HOST: {meaning: "The Docker daemon. Without it, `DOCKER_CONTEXT` or the current context decides."}
    https_proxy: {meaning: "With `http_proxy` and `no_proxy`, the proxy for downloads and builds."}
    HF_ENDPOINT: {meaning: A mirror of Hugging Face for `fetch`.}
    MODELSCOPE_ENDPOINT: {meaning: A mirror of ModelScope for `fetch`.}
    HF_TOKEN:
      meaning: >-
        A token that passes to the trainer by name and is never stored. So do `MODELSCOPE_API_TOKEN`, `SWANLAB_API_KEY`,
        `WANDB_API_KEY` and each variable that `--secret` names.
    NO_COLOR: {meaning: Any value turns colours off.}

- title: Switches of a mock run
  note: Give these with `--env NAME=VALUE`, or in the recipe's `env`.
  variables:
    CAIRN_MOCK_REPLY:
      meaning: "The form of a right reply for your scorer, with `{}` for the answer, such as `My answer: {}`."
    CAIRN_MOCK_FAULT:
      meaning: >-
        Breaks the mock on purpose, to show how a broken run is judged: `drop_sync`, `drop_images`, `drop_adapter`,
        `no_tool_calls`, `wrong_experts` or `flat_reward_model`.
    CAIRN_MOCK_FORK: {meaning: "`0` starts each of Ray's workers afresh, in place of forking it. The run is slower."}

- title: What an `--on-end` command gets
  variables:
    CAIRN_RUN_ID: {meaning: The run's id.}
    CAIRN_RUN_NAME: {meaning: "The run's `--name`, else its recipe's name."}
    CAIRN_RUN_DIR: {meaning: The run's folder.}
    CAIRN_RUN_STATUS: {meaning: "`passed`, `failed` or `stopped`."}
    CAIRN_RUN_STEP: {meaning: The last step that the run reached.}
    CAIRN_RUN_CODE: {meaning: "The finding code of the failure, or nothing."}
    CAIRN_RUN_MESSAGE: {meaning: "The message of that finding, or nothing."}

- title: Internal variables
  note: Cairn or its tests set these. You may see them in a plan, a record or an export.
  variables:
    CAIRN_HEAD: {meaning: The address and port of Ray's head.}
    CAIRN_NODE_RANK: {meaning: This node's number. The head is 0.}
    CAIRN_NODE_ADDRESS: {meaning: The address at which other nodes reach this one.}
    CAIRN_RAY_PORT: {meaning: The port that was reserved for Ray's head.}
    CAIRN_JOB: {meaning: The token that marks the processes of one attempt in the local runtime.}
    CAIRN_MOCK_SPEC: {meaning: "What the mock device is to provide, as JSON."}
    CAIRN_MOCK_HOST: {meaning: The mock launcher's folder. The stand-ins load only where it is set.}
    CAIRN_MOCK_FORK_READY: {meaning: "Set once the mock's fork server has done its imports."}
    CAIRN_MOCK_FORK_SOCKET: {meaning: The socket of the mock's fork server.}
    CAIRN_CANN_LOADED: {meaning: "In an image, marks that CANN's environment has been loaded."}
    CAIRN_STAND_IN: {meaning: Marks an image that has a stand-in for CANN.}
    CAIRN_HOST_ROOT: {meaning: "A folder that probes read in place of `/`, so that tests can stand in for a host."}
