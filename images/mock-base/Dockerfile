# Python for mock runs. No CANN, and no entrypoint.
ARG PARENT
FROM ${PARENT}

ENV PATH=/opt/cairn/venv/bin:${PATH} HOME=/home/cairn USER=cairn LANG=C.UTF-8 RAY_USAGE_STATS_ENABLED=0
RUN --mount=type=bind,target=/mnt \
    sh /mnt/common/prepare.sh && python /mnt/common/smoke.py
ENTRYPOINT []
CMD ["bash"]
