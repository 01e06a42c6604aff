#!/bin/sh
# Compiles meter.c for each architecture: sh build.sh >programs.toml
set -eu
cd "$(dirname "$0")"
program=$(mktemp)
trap 'rm -f "$program"' EXIT

# build ARCHITECTURE COMPILER FLAGS...
build() {
  architecture=$1
  shift
  "$@" -Os -Wall -Wextra -Werror -ffreestanding -nostdlib -static -fno-pie -fno-ident \
    -fno-stack-protector -fno-asynchronous-unwind-tables -fno-unwind-tables -s \
    -Wl,--build-id=none -T meter.ld meter.c -o "$program"
  printf '\n# %s\n%s = """\n%s\n"""\n' \
    "$("$1" --version | head -n 1)" "$architecture" "$(base64 -w 100 "$program")"
}

echo "# meter.c, compiled by build.sh, in base64. A test checks that the two agree."
build x86_64 x86_64-linux-gnu-gcc
build i686 i686-linux-gnu-gcc
build aarch64 aarch64-linux-gnu-gcc
build arm arm-none-eabi-gcc -marm -march=armv5te
