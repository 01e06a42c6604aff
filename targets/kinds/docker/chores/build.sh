#!/bin/sh
# Compiles chores.c: sh build.sh >programs.toml
set -eu
cd "$(dirname "$0")"
program=$(mktemp)
trap 'rm -f "$program"' EXIT

x86_64-linux-gnu-gcc -O2 -Wall -Wextra -Werror -ffreestanding -nostdlib -static -fno-pie \
  -fno-ident -fno-stack-protector -fno-asynchronous-unwind-tables -s -Wl,--build-id=none \
  -T ../../../shell/meter/meter.ld chores.c -o "$program"
echo "# chores.c, compiled by build.sh, in base64. A test checks that the two agree."
printf '\n# %s\nx86_64 = """\n%s\n"""\n' \
  "$(x86_64-linux-gnu-gcc --version | head -n 1)" "$(base64 -w 100 "$program")"
