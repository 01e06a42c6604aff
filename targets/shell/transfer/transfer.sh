# What a lane adds to lane.sh to move fewer bytes. The host sets $digest, such as to sha256sum.

# Each is tried, since a busybox may lack an option.
working_tools() {
  for tool in sha256sum sha1sum md5sum; do $tool </dev/null >/dev/null && echo $tool && break; done
  [ "$(echo a | gzip | gzip -d)" = a ] && echo gzip
} 2>/dev/null

# put_packed FILE PACKED_SIZE, as `put`.
put_packed() {
  report ready
  take "$2" | gzip -d >"$1" || exit
}

digest_of() { $digest <"$1"; }

copy() { [ -f "$1" ] && cat "$1" >"$2" && digest_of "$2"; }

# keep FILE COPY FILES_TO_REMOVE...
keep() {
  from=$1 to=$2
  shift 2
  rm -f "$to" "$@"
  cat "$from" >"$to" || rm -f "$to"
}

# describe FILE LIMIT: the size and digest of what `get` would send.
describe() {
  [ -f "$1" ] && [ -r "$1" ] && [ ! -L "$1" ] || return 0
  size_within "$1" "$2" || return
  echo $size $(start_of "$1" $size | $digest)
}

get_packed() { start_of "$1" "$2" | gzip; }

# cut_up FILE BYTES: into blocks, and print the start of each one's digest.
cut_up() (
  mkdir "$folder/blocks" && cd "$folder/blocks" && split -a 3 -b "$2" "$1" && $digest x* | cut -c 1-8
)

# digits TYPE COLUMNS MAP BLOCK...: one hexadecimal digit of each word, mapped to fewer values.
digits() (
  type=$1 columns=$2 map=$3
  shift 3
  cd "$folder/blocks" &&
    cat "$@" | od -An -v "-t$type" | cut -c "$columns" | tr -d '\n' |
    tr 0123456789abcdef "$map" | gzip
)
