# The board's side of the tunnel, which carries a command's input and output over a console.
# The host sets $tag, $digest, $workdir and the command in "$@" first. tunnel.py has the protocol.
# No field of a line is used until its checksum, or its repetition, agrees.

lacks() {
  echo "$tag lacks $1 $1"
  exit
}
for tool in dd head mkfifo stty tail; do command -v $tool >/dev/null || lacks $tool; done
if [ "$(echo YQ== | base64 -d 2>&1)" = a ]; then
  code=base64
  encode() { base64; }
elif [ "$(echo | od -An -v -tx1 2>&1)" = " 0a" ]; then
  code=hex
  encode() { od -An -v -tx1; }
else
  command -v hexdump >/dev/null || lacks base64
  code=hex
  encode() { hexdump -v -e '/1 "%02x"'; }
fi

sum() {
  $digest <<E
$tag $1
E
}

# Sends the command's output, and keeps each piece until the host has it.
# While it waits for the host's receipt, the file on descriptor 6 is not empty.
sender() {
  at=0 size=256 text= blanks=$IFS
  while :; do
    if [ -z "$text" ]; then
      set -- $(dd bs=$((size / 4 * 3)) count=1 2>/dev/null | encode)
      IFS=
      text="${*:-.}"
      IFS=$blanks
    fi
    echo >/proc/self/fd/6
    piece=$text
    [ ${#text} -le $size ] || piece=$(printf "%.${size}s" "$text")
    printf '%s d %s %.12s %s\n' $tag $at "$(sum "$at $piece")" "$piece"
    read -r got size <&5 || return
    : >/proc/self/fd/6
    taken=$(((got - at + 1000000) % 1000000))
    [ $taken -gt 0 ] && [ $taken -le ${#text} ] || continue
    at=$got
    [ $taken -lt ${#text} ] && text=$(printf %s "$text" | tail -c +$((taken + 1))) || text=
  done
}

for place in "${TMPDIR:-/tmp}" "$workdir" ''; do
  [ "$place" ] || lacks tmp
  mkdir -p "$place" && mkdir "$place/ctrun-$tag" && break
done 2>/dev/null
place=$place/ctrun-$tag
mkfifo "$place/in" "$place/acks" && : >"$place/flag" || { rm -rf "$place" && lacks tmp; }
terminal=$(stty -g)
read -r level rest 2>/dev/null </proc/sys/kernel/printk
dmesg -n 1 2>/dev/null
# Noise must not be able to interrupt, suspend or end anything.
stty -echo -isig -icanon -iexten -ixon -ixoff min 1 time 0
exec 6>"$place/flag"
{ "$@" <"$place/in" 2>&1 6>&- | sender 5<"$place/acks"; } &
exec 4>"$place/in" 5>"$place/acks"
rm -rf "$place"
trap '' PIPE
echo "$tag up $code $code"

got=0
while read -r mark kind from to check text; do
  case "$mark $kind" in
    "#$tag "[bt])
      # `read` takes a system call or two for each byte, which a slow board cannot afford.
      [ "$text" ] || { text=$(head -n 1) && text=${text#?}; }
      case ${#check}$(sum "$kind $from $to $text") in "12$check"*) ;; *)
        echo "$tag ?"
        continue
        ;;
      esac
      if [ "$from" = $got ]; then
        got=$to
        if [ $kind = t ]; then printf "$text"; else base64 -d; fi <<E >&4
$text
E
      fi
      echo "$tag a $got.0 $got.0"
      ;;
    "#$tag "[kp])
      case $from in "$to") ;; *)
        echo "$tag ?"
        continue
        ;;
      esac
      to=${from%.*}
      [ $kind = p ] && [ ! -s /proc/self/fd/6 ] || echo "${to%.*} ${to#*.}" >&5
      [ $kind = k ] || echo "$tag a $got.${from##*.} $got.${from##*.}"
      ;;
    *ctrun-leave*) break ;;
    "# ") ;;
    *"#"*) echo "$tag ?" ;;
    *) echo "ctrun holds this console. To take it back, type: ctrun-leave" ;;
  esac
done 2>/dev/null
exec 4>&- 5>&-
wait
dmesg -n "$level" 2>/dev/null
stty "$terminal"
echo "$tag left"
