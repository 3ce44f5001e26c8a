#!/bin/sh
# Makes the virtual environment and a home that any user id can write. Arguments go to `uv venv`.
set -eu
umask 022
/mnt/uv venv --offline --no-config --no-cache --no-managed-python --python python3 "$@" /opt/cairn/venv
mkdir -p -m 1777 /home/cairn
# Without this file, Ray asks cloud metadata addresses at every start.
echo '{}' > /home/cairn/ray_bootstrap_config.yaml
# A login shell resets PATH.
mkdir -p /etc/profile.d
echo 'export PATH="/opt/cairn/venv/bin:$PATH"' > /etc/profile.d/cairn-python.sh
