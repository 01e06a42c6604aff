# Each lane has its own Wine server, and a small prefix that links to a full, unchanged one.
# So lanes and runs cannot disturb each other, and all of Wine can be killed at any moment.
# The host sets $wine, and $wine_settings as arguments of env, before it sends this.

# in_wine PREFIX COMMAND...: the tag lets `leave` find every process that this starts.
in_wine() (
  export WINEPREFIX="$1" TMPDIR="$folder/wine" HOME="$folder/wine" CTRUN_LANE="$token.wine"
  shift
  exec env $wine_settings "$@" </dev/null >"$folder/wine/log" 2>&1 3>&-
)

wineserver=${wine%/*}/wineserver
[ -x "$wineserver" ] || wineserver=wineserver
server() { in_wine "$1" "$wineserver" "$2"; }

# slowly COMMAND...: in the background, so that the shell still notices when the host goes away.
slowly() {
  { "$@"; report wine $?; } </dev/null &
  wine_job=$!
}

# system_of PREFIX MACHINE: sets $system to the folder of Windows programs for that machine.
system_of() {
  system=system32
  if grep -q '^#arch=win64' "$1/system.reg"; then
    [ "$2" != i686 ] || system=syswow64
  elif [ "$2" != i686 ]; then
    return 1
  fi
  [ -f "$1/drive_c/windows/$system/ntdll.dll" ]
} 2>/dev/null

# make_prefix PREFIX: the server writes the registry when it ends.
make_prefix() {
  rm -rf "$1" && in_wine "$1" "$wine" wineboot --init || return
  server "$1" -k
  server "$1" -w
}

# Where whole prefixes are kept: in the cache, if there is one.
prefix_folder() {
  set -- "${XDG_CACHE_HOME:-$HOME/.cache}/ctrun/wine"
  { mkdir -p "$1" && [ -w "$1" ]; } 2>/dev/null || set -- "$folder/wine"
  printf %s "$1"
}

# provide_prefix PREFIX MACHINE...: it is made once, and kept only if it can run those machines.
provide_prefix() {
  whole=$1
  shift
  {
    CTRUN_LANE=$token.wine flock 9 || return
    [ ! -e "$whole/ready" ] || return 0
    make_prefix "$whole" || { rm -rf "$whole"; return 1; }
    for machine; do system_of "$whole" "$machine" || { rm -rf "$whole"; return 0; }; done
    : >"$whole/ready"
  } 9>"$whole.lock"
}

thin=$folder/wine/prefix

# start_wine WHOLE_PREFIX MACHINE [without-services]
start_wine() {
  mkdir -p "$thin/dosdevices/t:" && ln -s "$1/drive_c" "$thin/drive_c" || return
  ln -s ../drive_c "$thin/dosdevices/c:" && ln -s / "$thin/dosdevices/z:" || return
  echo disable >"$thin/.update-timestamp" || return
  sed -E 's/^("TE?MP")=.*/\1="T:\\\\"/' "$1/user.reg" >"$thin/user.reg" || return
  # Each program would search the time zones as it starts, which is a third of Wine's cost.
  dropped='Time Zones'
  # Windows' services and drivers take two thirds of the time that the server needs to start.
  [ -z "$3" ] || dropped="$dropped|CurrentControlSet.+Services"
  sed -E '/^\[.*\\('"$dropped"')/,/^$/d' "$1/system.reg" >"$thin/system.reg" || return
  system_of "$1" "$2" && server "$thin" -p || return
  in_wine "$thin" "$wine" "C:\\windows\\$system\\cmd.exe" /c exit 7
  [ $? = 7 ]
}

wine_is_alive() { server "$thin" -k0; }
