#!/bin/bash
set -euo pipefail
if compgen -G '/mnt/debs/*.deb' > /dev/null; then
  DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends /mnt/debs/*.deb
  rm -rf /var/log/apt /var/log/{dpkg,alternatives}.log /var/cache/apt/*.bin /var/cache/ldconfig /var/cache/debconf/*-old
fi
# triton-ascend compiles with whatever is called clang.
for tool in clang clang++; do
  if [ -e "/usr/bin/$tool-15" ]; then ln -sf "/usr/bin/$tool-15" "/usr/local/bin/$tool"; fi
done

# The base's own packages stay visible: CANN's operator compiler imports them.
sh /mnt/common/prepare.sh --system-site-packages

install -m 755 /mnt/cairn-entrypoint /usr/local/bin/
install -m 644 /mnt/cann-env.sh /opt/cairn/
install -m 644 /mnt/cairn-cann.pth /opt/cairn/venv/lib/python3*/site-packages/
# A login shell has reset PATH, so it loads CANN anew.
echo 'unset CAIRN_CANN_LOADED; . /opt/cairn/cann-env.sh' > /etc/profile.d/cairn-cann.sh
echo '. /opt/cairn/cann-env.sh' >> /etc/bash.bashrc
