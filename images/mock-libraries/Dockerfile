# Ray, and whatever else the trainer needs.
ARG PARENT
FROM ${PARENT}

RUN --mount=type=bind,target=/mnt \
    python -B /mnt/common/install.py && python /mnt/common/smoke.py && sh /mnt/common/tidy.sh
