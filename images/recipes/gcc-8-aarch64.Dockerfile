# GCC 8.3 for aarch64, from Debian 10.
ARG BASE_DEBIAN_10
FROM ${BASE_DEBIAN_10}
RUN apt-get update \
 && apt-get install -y --no-install-recommends make binutils qemu-user-static \
      'gcc-8-aarch64-linux-gnu=8.3.0-*' 'libc6-dev-arm64-cross=2.28-*' \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
