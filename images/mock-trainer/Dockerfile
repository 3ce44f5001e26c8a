# The published trainer, with Megatron and its bridge.
ARG PARENT
FROM ${PARENT}

RUN --mount=type=bind,target=/mnt \
    python -B /mnt/common/install.py && python /mnt/common/smoke.py
