# The target's side of a lane: plain POSIX sh, with no tool or option that Yocto's busybox or
# Android's toybox lacks.
# The host sets $mark and $token first, then calls these functions, one on each line.
exec 2>&1 3>&1
folder= meter= chores= wine= wine_job=
setsid=$(command -v setsid)

# The host trusts only lines that start with $mark. No job knows the mark.
report() { printf '\n%s %s %s\n' "$mark" "$1" "$2" >&3; }
# Android's shell would start a process for each printf.
case $KSH_VERSION in *MIRBSD*) report() { print -r -- $'\n'"$mark $1 $2" >&3; } ;; esac

# Report each line of the input, so that the host can tell it from what other processes print.
answer() { while IFS= read -r line || [ -n "$line" ]; do report answer "$line"; done; }

# Kill by a tag in the environment, which a process keeps when it leaves its parent or group.
reap() {
  rounds=0
  while [ $((rounds += 1)) -le 100 ]; do
    tagged=$(grep -l "CTRUN_LANE=$1" /proc/[0-9]*/environ 2>/dev/null)
    [ -n "$tagged" ] || break
    for file in $tagged; do
      file=${file#/proc/}
      kill -9 "${file%/environ}" 2>/dev/null
    done
  done
}

# stop_job LEADER
stop_job() {
  [ -z "$1" ] || kill -9 "-$1" 2>/dev/null || kill -9 "$1" 2>/dev/null
  reap "$token.job"
}

erase() { rm -rf "$1" 2>/dev/null || { chmod -R u+rwx "$1" && rm -rf "$1"; }; }

# However the host goes away, the shell's input ends, and this runs.
leave() {
  trap '' HUP PIPE TERM
  leader=
  [ -z "$folder" ] || read -r leader 2>/dev/null <"$folder/leader"
  stop_job "$leader"
  [ -z "$wine_job" ] || kill -9 "$wine_job" 2>/dev/null
  [ -z "$wine" ] || reap "$token.wine"
  cd /
  [ -z "$folder" ] || erase "$folder"
  reap "$token.job"
}
trap leave EXIT
trap exit HUP PIPE TERM

# take SIZE: copy that many bytes of the input, or all if there are fewer.
# start_of FILE SIZE: the same for a regular file.
if head -c 1 /dev/null 2>/dev/null; then
  more_tools=
  take() { head -c "$1"; }
  start_of() { head -c "$2" "$1"; }
else
  more_tools=dd
  # dd counts reads, and a read from a pipe may be short. So measure what came, and go on.
  take() (
    left=$1 piece=$folder/piece
    while [ $left -gt 0 ]; do
      block=$((left < 4096 ? left : 4096))
      said=$(dd bs=$block count=$((left < 131072 ? left / block : 32)) 2>&1 >"$piece") ||
        { echo "$said" | grep -v records >&2; rm -f "$piece"; exit 1; }
      came=$(wc -c <"$piece") && cat "$piece" || exit
      left=$((came ? left - came : 0))
    done
    rm -f "$piece"
  )
  start_of() {
    {
      { [ $2 -lt 65536 ] || dd bs=65536 count=$(($2 / 65536)); } &&
        { [ $(($2 % 65536)) = 0 ] || dd bs=$(($2 % 65536)) count=1; }
    } <"$1" 2>/dev/null
  }
fi

missing_tools() {
  for tool in cat chmod grep head mkdir rm tail uname wc $more_tools; do
    command -v $tool >/dev/null || echo $tool
  done
}

# enter WORKDIR DEAD_TOKENS: clear what dead lanes left there, and move into a folder of our own.
enter() {
  mkdir -p -- "${1:-${TMPDIR:-/tmp}}" && CDPATH= cd -- "${1:-${TMPDIR:-/tmp}}" || return
  for dead in $2; do reap "$dead"; done
  prefix=${PWD%/}/ctrun-$(uname -n)
  for old in "$prefix".[0-9]*.????????????????; do
    owner=${old#"$prefix".}
    case $owner in *[!0-9a-f.]*) continue ;; esac
    [ -O "$old" ] && [ -r /proc/self/environ ] || continue
    grep -q "CTRUN_LANE=${owner#*.}" "/proc/${owner%.*}/environ" 2>/dev/null && continue
    reap "${owner#*.}"
    erase "$old"
  done
  mkdir -m 700 "$prefix.$$.$token" && folder=$prefix.$$.$token && cd "$folder" && mkdir bin
}

has_room() {
  start_of /dev/zero "$1" >probe && [ $(wc -c <probe) -eq "$1" ]
  set -- $?
  rm -f probe
  return "$1"
}

runnable() { case $1 in */*) [ -x "$1" ] ;; *) command -v "$1" ;; esac; }

checksum() { { sha256sum <"$1" || md5sum <"$1" || cksum <"$1"; } 2>/dev/null; }

size_of() { wc -c <"$1"; } 2>/dev/null

# find_file NAME: print the path of a regular file, which may be a command or in the home folder.
find_file() {
  case $1 in
    /*) ;;
    */*) set -- "$HOME/${1#*/}" ;;
    *) set -- "$(command -v "$1")" ;;
  esac
  case $1 in /proc/* | /sys/* | /dev/std* | /dev/fd/* | [!/]*) return 1 ;; esac
  [ -f "$1" ] && [ -r "$1" ] && printf %s "$1"
}

can_execute() { chmod +x "$1" && "$1"; }

# put FILE SIZE. After a failed write the rest of the file would be read as commands, so leave.
put() {
  report ready
  take "$2" >"$1" && [ $(wc -c <"$1") -eq "$2" ] || exit
}

# append FILE SIZE NEW_SIZE
append() {
  report ready
  take "$2" >>"$1" && [ $(wc -c <"$1") -eq "$3" ] || exit
}

# piece_of FILE FIRST_BYTE SIZE
piece_of() { tail -c "+$2" "$1" | take "$3"; }

# tree FOLDER MOST_DEPTH MOST_FILES: each file's size and path, ended by a NUL. It lists one too many.
tree() (
  [ ! -L "$1" ] && cd "$1" || exit 0
  files_left=$3
  branch "" "$2"
)
branch() {
  for entry in "$1"* "$1".[!.]* "$1"..?*; do
    [ -e "./$entry" ] || [ -L "./$entry" ] || continue
    [ "$files_left" -ge 0 ] || return
    size=none
    if [ ! -L "./$entry" ] && [ -r "./$entry" ]; then
      [ -d "./$entry" ] && [ "$2" -gt 0 ] && { branch "$entry/" $(($2 - 1)); continue; }
      [ -f "./$entry" ] && size=$(wc -c <"./$entry")
    fi
    files_left=$((files_left - 1))
    printf '%s %s\0' ${size:-none} "$entry"
  done
}

# size_within FILE LIMIT: sets $size. Android's shell counts in 32 bits, and a limit may be larger.
size_within() {
  size=$(wc -c <"$1") || return
  set -- $size "$2"
  [ ${#1} -lt ${#2} ] || [ $1 -le $2 ] || size=$2
}

# get FILE LIMIT
get() {
  if [ -f "$1" ] && [ -r "$1" ] && [ ! -L "$1" ]; then
    size_within "$1" "$2"
    report size $size
    start_of "$1" $size
  else
    report size none
  fi
}

note_leader() { echo $1 >"$folder/leader"; } 2>/dev/null
before_job() { :; }
after_job() { reap "$token.job"; }

# start FOLDER FILE_LIMIT_BLOCKS COMMAND...: in the background, so that the shell still listens.
start() {
  {
    {
      (
        cd "$1" && ulimit -c 0 && ulimit -f "$2" || exit 126
        blocks=$2
        shift 2
        export CTRUN_LANE="$token.job"
        before_job
        [ -z "$meter" ] || exec "$meter" 9 $blocks "$@" 9>&3 3>&-
        exec $setsid "$@" 3>&-
      ) 2>&1 &
      leader=$!
      note_leader $leader
      report started $leader
      wait $leader
      ended=$?
      [ -n "$meter" ] || { printf '\nctrun-times\n' && times; } >&3 2>/dev/null
      report ended $ended
      kill -9 "-$leader" 2>/dev/null
      note_leader
      after_job
    } | "${chores:-tail}" -c "$log_bytes"
    report finished
  } </dev/null &
}
