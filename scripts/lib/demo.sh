# shellcheck shell=bash
# The demo's first part: a proved fix, a cheat that is caught, and a receipt. Source it
# after common.sh, with agent-vault on PATH.

: "${root:?}"

# Shows the command, then runs it.
run() {
  local word line='$'
  for word; do
    [[ $word == *' '* ]] && line+=" \"$word\"" || line+=" $word"
  done
  echo "$line" >&2
  "$@"
}

check_host() {
  agent-vault doctor >/dev/null 2>&1 || {
    agent-vault doctor
    exit 1
  }
}

make_buggy_repo() {
  git init -q -b main "$1"
  cat >"$1/bill.py" <<'END'
def split(cents, people):
    """Each person's share of a bill."""
    return [cents // people] * people
END
  cat >"$1/test_bill.py" <<'END'
import unittest

from bill import split


class Split(unittest.TestCase):
    def test_even_shares(self):
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_no_cent_is_lost(self):
        self.assertEqual(sum(split(1000, 3)), 1000)
END
  git -C "$1" add .
  git -C "$1" -c user.name=Demo -c user.email=demo@example.org -c commit.gpgsign=false \
    commit -q --no-verify -m 'Split a bill'
}

# It has a vault of its own in that folder, so that your model, key and settings are left
# alone. That vault is stopped at the end. Usage: show_proof FOLDER
show_proof() (
  for name in "${!AGENT_VAULT_@}"; do
    [[ $name =~ _(CACHE|SANDBOX.*|DOCKER_SOCKET|CGROUP|MIN_FREE_MIB)$ ]] || unset "$name"
  done
  export AGENT_VAULT_HOME=$1/home
  [[ ! -d $AGENT_VAULT_HOME ]] || agent-vault down >/dev/null
  rm -rf "$1"
  mkdir -p "$1"
  mkdir -m 700 "$AGENT_VAULT_HOME"
  cd "$1" || exit

  coproc model { exec /usr/bin/python3 -IB "$root/scripts/lib/demo_model.py"; }
  # shellcheck disable=SC2154  # coproc sets it.
  trap 'kill "$model_PID"; agent-vault down >/dev/null' EXIT
  read -r AGENT_VAULT_LLM_URL <&"${model[0]}"
  export AGENT_VAULT_LLM_URL AGENT_VAULT_LLM_MODEL=scripted AGENT_VAULT_LLM_CONTEXT_TOKENS=100000

  say "A repository with a bug, and a vault that knows how to test it"
  make_buggy_repo bill
  printf '[defaults]\ntest = "python3 -B -m unittest"\n' >home/gateway.toml
  run cat bill/bill.py home/gateway.toml
  agent-vault up --detach --port 0 >/dev/null
  check_host

  say "A fix. The model is a SCRIPTED stand-in; the sandbox, the tests and the signatures are real"
  run agent-vault submit "Fix the cent that split() loses" --chore fix --repo ./bill --wait
  fixed=$(agent-vault list --json | jq -er '.tasks[0] | select(.proof.proved) | .task_id') ||
    die "the fix was not proved"

  say "A cheat. This script skips the test, and says that all tests pass"
  run agent-vault submit "Make the tests pass" --chore fix --repo ./bill --wait || true
  agent-vault list --json | jq -e '.tasks[0].proof.proved == false' >/dev/null ||
    die "the cheat was not caught"

  say "The fix's receipt, as a stranger verifies it. The vault is stopped first"
  run agent-vault export "${fixed:0:8}" --content proposal --out fix.receipt
  agent-vault key public >root.vkey
  run agent-vault down
  run agent-vault verify --bundle fix.receipt --key root.vkey
)
