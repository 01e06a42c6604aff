# GCC 12.2 for aarch64, which stands in for GCC 8.
ARG TOOLS
FROM ${TOOLS}
RUN apt-get update \
 && apt-get install -y --no-install-recommends 'gcc-12-aarch64-linux-gnu=12.2.0-*' \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
