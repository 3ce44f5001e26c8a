# vLLM, built with no backend of its own, and the Ascend plug-in.
ARG PARENT
FROM ${PARENT}

RUN --mount=type=bind,target=/mnt \
    cairn-entrypoint python -B /mnt/common/install.py && \
    cairn-entrypoint python -B /mnt/common/build_sources.py && \
    cairn-entrypoint python /mnt/common/smoke.py && \
    sh /mnt/common/tidy.sh
