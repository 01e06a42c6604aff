# Intel's icx 2022.2, which stands in for ICC 19. Intel's licence applies to it.
ARG TOOLS
ARG MICROMAMBA
FROM ${MICROMAMBA} AS micromamba
FROM ${TOOLS}
COPY --from=micromamba /bin/micromamba /usr/local/bin/
RUN micromamba create --yes --quiet --root-prefix /tmp/conda --prefix /opt/icx-2022 \
      --override-channels --channel conda-forge dpcpp_impl_linux-64=2022.2.0 \
 && rm -rf /tmp/conda
