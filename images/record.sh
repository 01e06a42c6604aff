# Appended to row.sh, which cc.sh reads first. It notes the folder and the words of each call.
# A long call takes several writes, so each call has a file, and `order` lists the files.
if [ -n "${CTRUN_COMPILER-}" ]; then
  call=$CTRUN_BUILD/call.$$
  while [ -e "$call" ]; do call=$call+; done
  printf '%s\0' $# "$PWD" "$@" >"$call"
  printf '%s\n' "$call" >>"$CTRUN_BUILD/order"
fi
