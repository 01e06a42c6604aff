# What changes in lane.sh when the shell is the first process of a container of its own.
# Until a job is cleared away nothing here forks, since the job may have used up the processes.

# The first process is deaf to any signal that it does not trap. When it ends, so does all else.
trap - EXIT HUP PIPE TERM

note_leader() { :; }

put() {
  report ready
  head -c "$2" >"$1" || exit
}

get() { [ -f "$1" ] && [ ! -L "$1" ] && cat "$1"; }

digest_of() { [ -f "$1" ] && [ ! -L "$1" ] && sha256sum <"$1"; }

# The job's folder stays, which saves a process for each case.
empty() { rm -rf "$1"/* "$1"/.[!.]* "$1"/..?*; }

before_job() {
  export HOME="$PWD" TMPDIR="$PWD"
  echo 1000 >/proc/self/oom_score_adj
} 2>/dev/null

# Kill all that is outside our session. It is stopped first, or a fork bomb would outrun us.
reap() {
  kill -STOP -1
  for process in /proc/[0-9]*; do
    read -r status <"$process/stat" || continue
    set -- ${status##*) }
    [ "$4" = 1 ] || kill -9 "${process#/proc/}"
  done
  kill -CONT -1
} 2>/dev/null

# A job's shell, its parent and `tail` are all that is left after most jobs.
after_job() {
  set -- /proc/[0-9]*
  [ $# -le 4 ] || reap
}

# Leave no other process, and report the kernel's counters of version 2 or 1 of cgroups.
settle() {
  kill -9 -1
  rounds=0
  while set -- /proc/[0-9]* && [ $# -gt 1 ] && [ $((rounds += 1)) -le 100000 ]; do wait; done
  counters=
  for file in memory.events pids.events memory/memory.oom_control memory/memory.failcnt \
    memory/memory.memsw.failcnt pids/pids.events; do
    [ -r /sys/fs/cgroup/$file ] || continue
    while read -r key value; do
      [ "${value:-$key}" = 0 ] || counters="$counters ${file#*/}:${value:+$key}"
    done </sys/fs/cgroup/$file
  done
  report settled "$counters"
} 2>/dev/null

# Whether every place that can be written is as it was when the programs had arrived.
list_files() {
  files=
  for place in /tmp /dev/shm /dev/mqueue "${folder%/*}" "$folder" "$folder"/*/ "$folder"/bin/*; do
    set -- "$place"/* "$place"/.*
    files="$files $*"
  done
}
remember_files() { mkdir "$folder/job" && : >"$folder/provisioned" && list_files && provisioned=$files; }
untouched() {
  [ -r "$folder/job" ] && [ -w "$folder/job" ] && [ -x "$folder/job" ] || return
  for program in "$folder"/bin/*/*; do
    [ -x "$program" ] && [ ! "$program" -nt "$folder/provisioned" ] || return
  done
  list_files
  [ "$files" = "$provisioned" ]
}
