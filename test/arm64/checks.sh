# What run.sh does inside the emulated machine.
export MOTE_MODEL_DIR=/models MOTE_OFFLINE=true MOTE_WS_PORT=0 MOTE_LLM_LOCAL_THREADS=1 MOTE_LLM_REPLY_TOKENS=16
# Emulation is far slower than any board.
export MOTE_LLM_LOCAL_STALL_S=3600 MOTE_TURN_TIMEOUT_S=3600 MOTE_TOOL_TIMEOUT_S=600 MOTE_SPEECH_TIMEOUT_S=600
export MOTE_SANDBOX_CPU_MS=60000 MOTE_CONFIRM_WAIT_MS=25000
status=0

# check NAME PATTERN SCRIPT: the script must succeed, and print a line that matches.
check() {
  if sh -ec "$3" >/tmp/said 2>&1 && grep -Eq "$2" /tmp/said; then
    echo "ok    $1"
  else
    echo "FAIL  $1"
    cat /tmp/said
    status=1
  fi
}

check "dpkg installs the package" '^Try: mote demo' 'dpkg --install /mote.deb; ls /usr/lib/mote/dist/compiled/arm64-*'
check "a reflex command" '^Turned on the Kitchen Light\.$' 'echo turn on the kitchen light | mote demo'
check "the service starts, answers and stops" '= 42$' '
  mote run 2>/tmp/log & service=$!
  for _ in $(seq 300); do grep -qs listening /tmp/log && break; sleep 1; done
  grep listening /tmp/log; mote ask "what is 6 times 7?"; kill $service; wait $service'
check "doctor" '^ok +board .*arm64' 'mote doctor'
check "the sandbox" '^42$' 'mote tools call run_code "{\"code\":\"6 * 7\"}" --yes'
check "the interpreter" '^Turned on the Kitchen Light\.$' 'echo "it is like a cave in the kitchen" | mote demo'
# A context this small leaves the worked examples out of the prompt.
check "the local model" 'Paris.*"tier":"local"' \
  'mote ask "what is the capital of France?" --json --set LLM_LOCAL_CONTEXT=512'
check "the speech engine" '^[0-9]{5,}$' 'mote voice say Hello --out /tmp/said.wav; wc -c </tmp/said.wav'
check "dpkg purges the package" '^Purging' 'dpkg --purge mote; test ! -e /usr/lib/mote'
exit $status
