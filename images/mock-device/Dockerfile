# Cairn's stand-ins for the device and the engine.
ARG PARENT
FROM ${PARENT}

RUN --mount=type=bind,target=/mnt \
    python -B /mnt/common/install.py && python /mnt/common/smoke.py
