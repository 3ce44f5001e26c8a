# Takes CANN's place, so that the layers above can be built and tested anywhere. The result cannot drive a device.
ARG PARENT
FROM ${PARENT}

ENV CAIRN_STAND_IN=1 TORCH_DEVICE_BACKEND_AUTOLOAD=0
RUN --mount=type=bind,target=/mnt \
    sh /mnt/cann.sh
