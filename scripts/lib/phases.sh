# shellcheck shell=bash disable=SC2154  # common.sh sets root.
# Runs a script's phases, some of them in the background, and reports how long each took.

phase_logs=$root/build/logs
phase_times=()
declare -A phase_pids phase_starts

# Usage: record_phase NAME START SECONDS
record_phase() { phase_times+=("$(printf '%6d %8d  %s' "$2" "$3" "$1")"); }

# Usage: run_phase NAME COMMAND...
run_phase() {
  local start=$SECONDS
  say "$1"
  "${@:2}"
  record_phase "$1" "$start" $((SECONDS - start))
}

# Starts a program in its own session. Its log ends with its duration.
# Usage: start_phase NAME PROGRAM ARGUMENT...
start_phase() {
  mkdir -p "$phase_logs"
  setsid --wait bash -c 'TIMEFORMAT="
%0R"; time "$@"' - "${@:2}" </dev/null >"$phase_logs/$1.log" 2>&1 &
  phase_pids[$1]=$!
  phase_starts[$1]=$SECONDS
}

# Waits for a phase that start_phase began, prints its output, and fails if it did.
finish_phase() {
  local log=$phase_logs/$1.log status=0
  say "$1 (in the background)"
  wait "${phase_pids[$1]}" || status=$?
  unset "phase_pids[$1]"
  head -n -2 "$log" >&2
  record_phase "$1 (in the background)" "${phase_starts[$1]}" "$(tail -n 1 "$log")"
  ((status == 0)) || die "'$1' failed"
}

# For the script's exit: stops what still runs, and prints the table.
end_phases() {
  local pid
  for pid in "${phase_pids[@]}"; do kill -- "-$pid" 2>/dev/null || true; done
  ((${#phase_times[@]} > 0)) || return 0
  say "Where the time went: $SECONDS seconds in all"
  echo " start  seconds  phase" >&2
  printf '%s\n' "${phase_times[@]}" | sort -sn >&2
}
