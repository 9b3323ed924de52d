/**
 * The shell program that owns one output. It is a process apart, so that it acts when Mote is hung, stopped or killed.
 *
 * It reads "N VALUE" to drive a value, or "N ?" to check that the line is still held, and answers "= ok N VALUE" or
 * "= failed N". It says "loose" for "ok" if the program set the line and then let go of it. Any other line that it
 * prints is a cause. LIMIT hundredths of a second after the output has left SAFE it drives SAFE and says "= expired".
 * It drives SAFE and ends when its input closes, or at SIGTERM.
 *
 * `drive` is a command that sets the output to $value. It may `hold` a program that has to stay alive.
 */
export const keeperScript = (drive: string): string => `
exec 2>&1
drive() { ${drive}; }

# The parent is checked because the number of a process that has ended may come to mean another.
holds() {
  [ "$holder" ] && read -r _ _ state parent _ 2>/dev/null <"/proc/$holder/stat" &&
    [ "$parent" = $$ ] && [ "$state" != Z ]
}

# If the program is a wrapper, it is a child that has the line.
release() {
  n=0 signal=TERM children=
  while holds && [ $((n += 1)) -le 100 ]; do
    [ $n = 50 ] && signal=KILL
    read -r children 2>/dev/null <"/proc/$holder/task/$holder/children"
    kill -s $signal $children "$holder" 2>/dev/null
    sleep 0.01
  done
  holder=
}

# The kernel's handle for the line proves that it is held. Where that cannot be seen, a program that sleeps on has it.
hold() {
  [ "$value" = "$at" ] && holds && return
  release
  "$@" &
  holder=$! n=0 asleep=0 grip=ok
  while holds && [ $((n += 1)) -le 150 ]; do
    case $(ls -l "/proc/$holder/fd" 2>/dev/null) in *gpio-line*) return 0 ;; esac
    [ "$state" = S ] && [ $((asleep += 1)) = 10 ] && return 0
    sleep 0.02
  done
  holds || { wait "$holder" && holder= grip=loose && return; }
  release
  false
}

apply() {
  drive || { at=; return 1; }
  at=$value
  [ "$at" != "$SAFE" ] || due=
}

# A service manager's SIGTERM reaches every process at once, and can take the first try with it.
secure() {
  value=$SAFE
  for try in 1 2 3; do
    apply && return
    sleep 0.1
  done 2>/dev/null
  false
}

# Counted from boot, so that setting the clock changes nothing.
tick() {
  read -r now _ </proc/uptime
  now=\${now%.*}\${now#*.}
}

await() {
  [ "$due" ] || { read -r request || request=; return 0; }
  tick
  left=$((due - now))
  [ $left -gt 0 ] && request=$(timeout "$((left / 100)).$((left / 10 % 10))$((left % 10))" head -n 1)
}

finish() {
  trap : HUP INT TERM
  secure
  release
  exit
}

trap '' PIPE
trap finish HUP INT TERM
while :; do
  if ! await; then
    if secure; then echo "= expired"; else tick; due=$((now + 100)); fi
    continue
  fi
  value=\${request#* }
  case $value in
    "") finish ;;
    "?") [ "$at" ] && { [ -z "$holder" ] || holds; } ;;
    *)
      if [ "$LIMIT" ] && [ -z "$due" ] && [ "$value" != "$SAFE" ]; then tick; due=$((now + LIMIT)); fi
      apply ;;
  esac && echo "= \${grip:-ok} \${request% *} $at" || echo "= failed \${request% *}"
done
`;
