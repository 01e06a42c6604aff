# Wine for 32-bit x86, which runs 3GPP's executables.
ARG BASE
FROM ${BASE}
RUN dpkg --add-architecture i386 && apt-get update \
 && apt-get install -y --no-install-recommends wine wine32:i386 \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
# The sandbox has no cache, so the image holds the prefix. Its DLLs are copies, so links will do.
ENV CTRUN_WINE_PREFIX=/opt/wine-prefix
RUN export WINEPREFIX=$CTRUN_WINE_PREFIX WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=d \
 && wine wineboot --init && { wineserver -k; wineserver -w; } \
 && for file in /usr/lib/i386-linux-gnu/wine/i386-windows/*; do \
      copy=$WINEPREFIX/drive_c/windows/system32/${file##*/}; \
      [ ! -f "$copy" ] || ln -sf "$file" "$copy"; \
    done \
 && chmod -R a+rX $WINEPREFIX && rm -rf /tmp/wine-*
