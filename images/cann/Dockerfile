# Huawei's CANN image, with build tools, a virtual environment, and CANN loaded by every way in.
ARG PARENT
FROM ${PARENT}

ENV PATH=/opt/cairn/venv/bin:${PATH} HOME=/home/cairn USER=cairn LANG=C.UTF-8 RAY_USAGE_STATS_ENABLED=0
ENV BASH_ENV=/opt/cairn/cann-env.sh
RUN --mount=type=bind,target=/mnt \
    bash /mnt/setup.sh && cairn-entrypoint python /mnt/common/smoke.py && \
    sh /mnt/common/tidy.sh
ENTRYPOINT ["/usr/local/bin/cairn-entrypoint"]
CMD ["bash"]
