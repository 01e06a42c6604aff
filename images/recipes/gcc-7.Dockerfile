# GCC 7.5.0, for i686.
ARG TOOLS
ARG MICROMAMBA
FROM ${MICROMAMBA} AS micromamba
FROM ${TOOLS}
COPY --from=micromamba /bin/micromamba /usr/local/bin/
RUN micromamba create --yes --quiet --root-prefix /tmp/conda --prefix /opt/gcc-7 \
      --override-channels --channel conda-forge gcc_impl_linux-64=7.5.0 \
 && rm -rf /tmp/conda
