# What a lane adds to lane.sh to run a call. Each process costs time here, so there are few.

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
  printf 'u %s\0' "$unread"
  # A program may not notice a full disk. This is more than any file system's block.
  printf %65536s '' >room || printf 'n \0'
)

walk() { for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do visit; done; }

newline='
'

visit() {
  [ -e "$entry" ] || [ -L "$entry" ] || return 0
  [ $((entries_left -= 1)) -ge 0 ] || { printf 'm \0' && exit; }
  type=o
  if [ ! -L "$entry" ] && [ -r "$entry" ]; then
    [ ! -f "$entry" ] || { type=f && [ -x "$entry" ] && type=x; }
    [ -d "$entry" ] && [ -x "$entry" ] && type=d
  fi
  case $entry in *"$newline"*) type=o ;; esac
  printf '%s %s\0' $type "$entry"
  case $type in
    d) walk "$entry" ;;
    [fx]) sizeless=$sizeless$entry$newline && [ $((count += 1)) -lt 100 ] || print_sizes || exit ;;
  esac
}

print_sizes() {
  [ -n "$sizeless" ] || return 0
  printf 's '
  set -f
  IFS=$newline
  wc -c $sizeless || return
  unset IFS
  set +f
  printf '\0'
  sizeless= count=0
}

digest_tool() {
  for tool in md5sum sha1sum sha256sum; do $tool </dev/null >/dev/null && echo $tool && break; done
} 2>/dev/null
