#!/bin/sh
# Builds a source tree in a row's container. row.sh holds the settings, and cc.sh is the wrapper.
set -eu
export CTRUN_BUILD="$PWD"
exec >log 2>&1
. ./row.sh

compiler_path=$(command -v "$compiler") || { echo "error: the image has no $compiler"; exit 1; }
export CTRUN_COMPILER="$compiler_path"
"$compiler_path" "$version_flag" >version 2>&1 || true

# A fixed folder keeps debug information, and so each program's hash, the same in every build.
mkdir /tmp/bin /tmp/source
tar -xf source.tar -C /tmp/source
chmod +x cc.sh
cat >other.sh <<'END'
#!/bin/sh
echo "error: ${0##*/} is not the row's compiler" >&2
exit 1
END
chmod +x other.sh
for name in c++ g++ clang++ icpc icpx; do ln -s "$PWD/other.sh" "/tmp/bin/$name"; done
for name in cc gcc clang icc icx "${compiler##*/}" \
  aarch64-linux-gnu-gcc i686-linux-gnu-gcc x86_64-linux-gnu-gcc; do
  ln -sf "$PWD/cc.sh" "/tmp/bin/$name"
done
for tool in ar nm objcopy ranlib strip; do
  if path=$(command -v "$binutils$tool"); then ln -s "$path" "/tmp/bin/$tool"; fi
done

# `make -j` starts every compiler at once. Each one waits for a ticket.
mkfifo tickets
exec 9<>tickets
while [ $((jobs -= 1)) -ge 0 ]; do echo >&9; done

: >calls
cd /tmp/source
CTRUN_PATH=$PATH PATH=/tmp/bin:$PATH CC=cc sh -c "$command" 9>&-
while [ $# -gt 0 ]; do
  [ ! -f "$2" ] || cat "$2" >"$CTRUN_BUILD/$1"
  shift 2
done
