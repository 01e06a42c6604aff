# What a lane adds to lane.sh to run calls.

# As `put`, for a file that is hashed next.
store() {
  report ready
  take "$2" >"$1" || exit
}

# The search for processes that have left their group is slow, so it waits for `clear_calls`.
after_job() { :; }

# clear_calls NEW_FOLDER...
clear_calls() {
  reap "$token.job"
  erase "$folder/calls" && mkdir -p "$@"
  report cleared $?
} </dev/null

record() { printf '%s\0' "$1"; }
# Android's shell would start a process for each printf.
case $KSH_VERSION in *MIRBSD*) record() { print -rn -- "$1" && print -n '\0'; } ;; esac

# survey FOLDER MOST_ENTRIES: a record for each entry, with a letter for its type and a NUL at
# its end. A record `s` holds the sizes of the files since the last such record.
survey() (
  cd "$1" && [ -f stdout ] || exit
  entries_left=$2 sizeless= count=0
  walk fs
  entry=stdout && visit
  entry=stderr && visit
  print_sizes || exit
  unread=
  read -r unread <unread
  record "u $unread"
  # A program may not notice a full disk. This is more than any file system's block.
  printf %65536s '' >room || record 'n '
)

walk() { for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do visit; done; }

newline='
'

visit() {
  [ -e "$entry" ] || [ -L "$entry" ] || return 0
  [ $((entries_left -= 1)) -ge 0 ] || { record 'm ' && exit; }
  type=o
  if [ ! -L "$entry" ] && [ -r "$entry" ]; then
    [ ! -f "$entry" ] || { type=f && [ -x "$entry" ] && type=x; }
    [ -d "$entry" ] && [ -x "$entry" ] && type=d
  fi
  case $entry in *"$newline"*) type=o ;; esac
  record "$type $entry"
  case $type in
    d) walk "$entry" ;;
    [fx]) sizeless=$sizeless$entry$newline && [ $((count += 1)) -lt 100 ] || print_sizes || exit ;;
  esac
}

print_sizes() {
  [ -n "$sizeless" ] || return 0
  echo 's '
  set -f
  IFS=$newline
  wc -c $sizeless || return
  unset IFS
  set +f
  record ''
  sizeless= count=0
}

digest_tool() {
  for tool in md5sum sha1sum sha256sum; do $tool </dev/null >/dev/null && echo $tool && break; done
} 2>/dev/null
