#!/bin/sh
# Turns Debian's unpacked packages into an installed system.
set -eu
export DEBIAN_FRONTEND=noninteractive
ln -s mawk /usr/bin/awk
printf 'path-exclude=/usr/share/%s/*\n' doc info locale man > /etc/dpkg/dpkg.cfg.d/lean
echo 'path-include=/usr/share/doc/*/copyright' >> /etc/dpkg/dpkg.cfg.d/lean
# Every file is in place already, so the order matters only for the first three, which make users and folders.
for first in base-passwd base-files dpkg; do dpkg --install --force-depends --force-unsafe-io /mnt/"$first"_*.deb; done
rm /usr/bin/awk
dpkg --install --force-depends --force-unsafe-io /mnt/mawk_*.deb
dpkg --unpack --force-depends --force-unsafe-io /mnt/*.deb
dpkg --configure --pending --force-depends
test -z "$(dpkg --audit)"
rm -rf /var/log/*.log /var/cache/ldconfig /var/cache/debconf/*-old /var/lib/dpkg/*-old
