# torch alone, without its Python dependencies, so that no other pin rebuilds the largest layer.
ARG PARENT
FROM ${PARENT}

RUN --mount=type=bind,target=/mnt \
    python -B /mnt/common/install.py && python /mnt/common/smoke.py
