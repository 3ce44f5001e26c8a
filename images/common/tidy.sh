#!/bin/sh
# Removes what a build step left behind: temporary files have random names, and root's would lock others out of the home.
set -eu
find /tmp /home/cairn -mindepth 1 ! -name ray_bootstrap_config.yaml -delete
