#!/bin/sh
# Answers to every compiler's name on PATH, so that the row's compiler and flags win.
. "$CTRUN_BUILD/row.sh"
step=link noted= dropped= pair= source=
for word; do
  shift
  case $pair$word in
    -mllvm | -Xclang | -target | -fp-model | -fp-speculation)
      dropped="$dropped $word" pair="the second word: "
      continue
      ;;
    "the second word: "* | -fp-* | -fast | -x[A-Z]* | -ax[A-Z]* | -fma | -no-fma | -ftz | -no-ftz | \
      -prec-* | -no-prec-* | -fimf-* | --fast-math | -f*honor-nans | -f*honor-infinities | \
      -f*approx-func | -fdenormal-fp-math* | -Wp,-f* | -Wp,-O* | \
      -O* | -m?* | -ffast-math | -fno-fast-math | -ffp-* | -fexcess-precision=* | -f*float-store | \
      -f*math-optimizations | -f*associative-math | -f*reciprocal-math | -f*finite-math-only | \
      -f*signed-zeros | -f*rounding-math | -f*trapping-math | -f*math-errno | \
      -f*single-precision-constant | --target=*)
      dropped="$dropped $word" pair=
      continue
      ;;
    -c | -S) step=compile ;;
    -E | -M | -MM | --version | -dump* | -print-*) step=query ;;
    -Wl,*) noted="$noted $word" ;;
    -o* | -I* | -L* | -M* | -W*) ;;
    -* | @*) noted="$noted $word" ;;
    *.[cC] | *.cc | *.cpp | *.cxx) source=yes ;;
  esac
  set -- "$@" "$word"
done
[ $step = link ] || link_flags=
printf '%s\t%s\t%s\n' $step "$compiler $prefix$noted $flags $link_flags" "$dropped" \
  >>"$CTRUN_BUILD/calls"
[ $step = query ] || [ -z "$source" ] || echo source >>"$CTRUN_BUILD/calls"

exec 9<>"$CTRUN_BUILD/tickets"
read -r _ <&9
trap 'echo >&9' EXIT
trap exit HUP INT TERM
PATH=$CTRUN_PATH
eval "\"\$CTRUN_COMPILER\" $prefix \"\$@\" $flags $link_flags" 9>&-
