# Clang 6.0.1, for x86_64 and aarch64.
ARG TOOLS
ARG MICROMAMBA
FROM ${MICROMAMBA} AS micromamba
FROM ${TOOLS}
COPY --from=micromamba /bin/micromamba /usr/local/bin/
# The compiler has LLVM linked in, so it needs neither llvmdev's 250 MB nor its own other tools.
RUN micromamba create --yes --quiet --root-prefix /tmp/conda --prefix /opt/clang-6 \
      --override-channels --channel conda-forge --no-deps clangdev=6.0.1 \
 && cd /opt/clang-6 && find bin lib -maxdepth 1 -type f ! -name clang-6.0 -delete \
 && rm -rf /tmp/conda include
