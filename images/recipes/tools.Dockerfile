# What the recipes share: build tools, the C library of each architecture, and an emulator.
ARG BASE
FROM ${BASE}
# Of qemu-user-static's 380 MB, one file is needed.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates make binutils \
      binutils-aarch64-linux-gnu 'libc6-dev=2.36-*' 'libgcc-12-dev=12.2.0-*' \
      'libc6-dev-arm64-cross=2.36-*' 'libgcc-12-dev-arm64-cross=12.2.0-*' \
      'libc6-dev-i386-cross=2.36-*' 'libgcc-12-dev-i386-cross=12.2.0-*' \
 && cd /tmp && apt-get download qemu-user-static \
 && dpkg-deb --fsys-tarfile qemu-user-static_*.deb | tar -x -C / ./usr/bin/qemu-aarch64-static \
 && rm -rf /tmp/*.deb /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
