# What changes in lane.sh when the shell is the first process of a container of its own.
# Until a job is cleared away nothing here forks, since the job may have used up the processes.

# The first process ignores any signal that it does not trap. When it ends, all others end.
trap - EXIT HUP PIPE TERM

note_leader() { :; }

# use_chores PROGRAM: let it stand in for head, tail, rm and sha256sum, as far as it works here.
chores_hash=
use_chores() {
  "$1" take 0 || return
  chores=$1
  ! "$1" digest || chores_hash=yes
} >/dev/null 2>&1

put() {
  report ready
  if [ -n "$chores" ]; then "$chores" take "$2"; else take "$2"; fi >"$1" || exit
}

content_of() { [ -f "$1" ] && [ ! -L "$1" ] && cat "$1"; }

# report_digest TAG FILE
report_digest() {
  report "$1" "$(
    [ -f "$2" ] && [ ! -L "$2" ] || exit
    [ -z "$chores_hash" ] || exec "$chores" digest <"$2"
    exec sha256sum <"$2"
  )"
} 2>/dev/null

# The job's folder stays, which saves a process for each case.
empty() {
  set -- "$1"/* "$1"/.[!.]* "$1"/..?*
  { [ -n "$chores" ] && "$chores" remove "$@"; } || rm -rf "$@"
}

before_job() {
  export HOME="$PWD" TMPDIR="$PWD"
  echo 1000 >/proc/self/oom_score_adj
} 2>/dev/null

# Wine's processes stay from case to case. They are all that runs before the first.
spared=/proc/1
[ -z "$wine" ] || spared=$(echo /proc/[0-9]*)

list_others() {
  others=
  for process in /proc/[0-9]*; do
    case " $spared " in *" $process "*) ;; *) others="$others ${process#/proc/}" ;; esac
  done
}

# reap [all]: kill the others that are outside our session, or all of them.
# They are stopped first, or a fork bomb would outrun us.
reap() {
  which=$1
  kill -STOP -1
  list_others
  for process in $others; do
    read -r status <"/proc/$process/stat" || continue
    set -- ${status##*) }
    [ "$4" = 1 ] && [ "$which" != all ] || kill -9 "$process"
  done
  kill -CONT -1
} 2>/dev/null

# A job's shell, its parent and `tail` are all that is left after most jobs.
after_job() {
  list_others
  set -- $others
  [ $# -le 3 ] || reap
}

# Without a cgroup namespace, version 2 of cgroups shows the whole machine's tree.
cgroup=/sys/fs/cgroup
while IFS=: read -r number _ path; do
  [ "$number" = 0 ] && [ -e "$cgroup$path/cgroup.controllers" ] && cgroup=$cgroup$path
done </proc/self/cgroup

# limits: the kernel's own values, as FILE=VALUE, in version 2 or 1 of cgroups.
limits() {
  for file in memory.max memory.swap.max pids.max memory/memory.limit_in_bytes \
    memory/memory.memsw.limit_in_bytes pids/pids.max; do
    read -r value <"$cgroup/$file" && echo "${file#*/}=$value"
  done
} 2>/dev/null

# Leave no other process, and report the kernel's counters.
settle() {
  if [ -n "$wine" ]; then reap all; else kill -9 -1; fi
  rounds=0
  while list_others && [ -n "$others" ] && [ $((rounds += 1)) -le 100000 ]; do wait; done
  is_intact "$chores" || chores= chores_hash=
  counters=
  for file in memory.events pids.events memory/memory.oom_control memory/memory.failcnt \
    memory/memory.memsw.failcnt pids/pids.events; do
    [ -r "$cgroup/$file" ] || continue
    while read -r key value; do
      [ "${value:-$key}" = 0 ] || counters="$counters ${file#*/}:${value:+$key}"
    done <"$cgroup/$file"
  done
  report settled "$counters"
} 2>/dev/null

# The folders that a job can write to, besides ours. Podman adds the last two.
places=
for place in /tmp /dev/shm /dev/mqueue /var/tmp /run; do
  [ ! -w $place ] || places="$places $place"
done

# Whether every place that can be written is as it was when the programs had arrived.
list_files() {
  files=
  for place in $places "${folder%/*}" "$folder" "$folder"/*/ "$folder"/bin/*; do
    set -- "$place"/* "$place"/.*
    [ ! -w "$place" ] || files="$files $*"
  done
}
remember_files() { mkdir "$folder/job" && : >"$folder/provisioned" && list_files && provisioned=$files; }
is_intact() { [ -x "$1" ] && [ ! "$1" -nt "$folder/provisioned" ]; }
untouched() {
  [ -r "$folder/job" ] && [ -w "$folder/job" ] && [ -x "$folder/job" ] || return
  for program in "$folder"/bin/*/* ${meter:+"$meter"}; do
    is_intact "$program" || return
  done
  list_files
  [ "$files" = "$provisioned" ]
}
