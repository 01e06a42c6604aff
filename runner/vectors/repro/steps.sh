# The rest of this script is the same for every case.

stop() {
  printf '%s\n' "$2" >&2
  exit "$1"
}

# A codec may exit 0 on a full disk, and that is not its fault.
check_disk() {
  { echo && cat expected/*; } >.room
  room=$?
  rm -f .room
  [ $room -eq 0 ] || stop 203 "Cannot write in $PWD."
}

bad() {
  check_disk
  [ $# -eq 0 ] || printf '%s\n' "$1"
  exit 1
}

check_file() {
  [ -f "$1" ] && [ -r "$1" ] || stop 202 "$PWD/${1#./} is missing. Write the folder again."
}

prepare() {
  cd "$1" || exit 202
  each_input check_file
  check_disk
  each_output rm -f || exit 202
}

# It returns only if all went well.
replay() {
  "$ctrun" --config "$config" replay "$@" -- "$folder"
  status=$?
  case $status in
    0) ;;
    101) bad ;;
    125 | 130) exit $status ;;
    2 | 4) exit $((200 + status)) ;;
    *) exit 203 ;;
  esac
}

run_here() {
  cd "$1" || exit 202
  shift
  codec "$@" && return
  status=$?
  # A shell that cannot start a program gives 2, 126 or 127. A launcher may give any status.
  if each_output test ! -e; then
    case $#:$status in
      *:129 | *:1[3-5]?) ;; # a signal
      1:2 | 1:126 | 1:127 | [!1]:* | ??*:*)
        stop 202 "The command ended with status $status, and may not have started the $role." ;;
    esac
  fi
  bad "The $role ended with status $status."
}

trap 'exit 130' INT TERM
caller=$PWD
CDPATH='' cd -- "$(dirname -- "$0")" || exit 202
folder=$PWD
[ -x "$ctrun" ] || ctrun=$(command -v ctrun)
[ -e "$config" ] || ctrun=
[ -z "$whole" ] || prepare "$folder/$whole"
prepare "$folder"

if [ $# -eq 0 ] && [ -n "$target" ] && [ -n "$ctrun" ]; then
  replay
else
  if [ -z "$program" ]; then
    [ $# -gt 0 ] || stop 202 "The target $target needs ctrun and $config. Or give a command."
    printf '%s\n' "This command runs on this machine. Give none to use the target $target." >&2
  fi
  [ $# -gt 0 ] || set -- "$program"
  # A relative path counts from this folder, or else from the folder that you are in.
  for word; do
    for base in "$folder" "$caller"; do
      case $word in [!/-]*/*) [ ! -e "$base/$word" ] || word=$base/$word ;; esac
    done
    shift
    set -- "$@" "$word"
  done
  run_here "$folder" "$@"
  if [ -n "$whole" ]; then
    echo "Running the whole input, which decides the verdict." >&2
    run_here "$folder/$whole" "$@"
  fi
fi

cd "$folder/$whole" || exit 202
if [ -n "$judged" ] && [ -n "$ctrun" ]; then
  replay --judge
  exit 0
fi
each_output test -f || bad "The $role left an output out."
compare
case $?:$judged in
  0:*) printf '%s\n' "$no_difference" ;;
  1:) bad ;;
  1:*) stop 204 "The output differs. To judge it, this script needs ctrun and $config." ;;
  *) stop 202 "The outputs could not be compared." ;;
esac
exit 0
