# strike.sh PLAN: cause the next fault of the plan "program" or "launcher" on this machine.
# It runs as a child of the program or of the launcher, so that the fault comes at the right time.
lab=${0%/*}
echo >>"$lab/$1.calls"
fault=$(sed -n "$(($(wc -l <"$lab/$1.calls")))p" "$lab/$1.plan")
struck() { echo "$fault" >>"$lab/struck"; }

case $fault in
  SIG*)
    struck
    kill -s "${fault#SIG}" $PPID
    ;;
  "full disk")
    struck
    # The file limit of a job holds here too, so it takes many files. The program removes them.
    mkdir "$lab/work/filler.$PPID" && cd "$lab/work/filler.$PPID" || exit 0
    for n in 1 2 3 4 5 6 7 8; do dd if=/dev/zero of=$n bs=1048576 count=1 || break; done 2>/dev/null
    ;;
  "background job")
    shell=${PWD%.*} # a lane's folder has the process id of its shell
    chatter='for n in 1 2 3 4 5 6 7 8; do echo tick; usleep 3000 || sleep 0.003; done'
    { env -i PATH="$PATH" setsid sh -c "$chatter" & } 2>/dev/null >"/proc/${shell##*.}/fd/3" &&
      struck
    ;;
  "licence server")
    struck
    echo "licence server is down"
    exit 1
    ;;
esac
exit 0
