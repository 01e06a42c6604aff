# Clang 6.0.1, for x86_64 and aarch64.
ARG TOOLS
ARG MICROMAMBA
FROM ${MICROMAMBA} AS micromamba
FROM ${TOOLS}
COPY --from=micromamba /bin/micromamba /usr/local/bin/
RUN micromamba create --yes --quiet --root-prefix /tmp/conda --prefix /opt/clang-6 \
      --override-channels --channel conda-forge clangdev=6.0.1 \
 && rm -rf /tmp/conda /opt/clang-6/lib/*.a /opt/clang-6/include
