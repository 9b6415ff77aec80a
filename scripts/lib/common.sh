# shellcheck shell=bash
# What the scripts share. Source it; do not run it.

set -euo pipefail
umask 022

# The caller's directory may be a stranger's repository. No program, Python module or
# configuration is to be found there, so PATH keeps only absolute folders, and we leave.
IFS=: read -ra folders <<<"$PATH"
kept=
for folder in "${folders[@]}"; do
  [[ $folder != /* ]] || kept+=$folder:
done
export PATH=$kept/usr/sbin:/sbin
called_from=$PWD
CDPATH='' cd "${BASH_SOURCE[0]%/*}/../.."
root=$PWD

# For a path that was given as an argument.
absolute() { (cd "$called_from" && realpath -m -- "$1"); }

say() { printf '\n==> %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# The same rule as lib/config/settings.cc.
find_cache() {
  if [[ -n ${AGENT_VAULT_CACHE:-} ]]; then
    cache=$AGENT_VAULT_CACHE
  elif ((EUID == 0)); then
    cache=/var/cache/agent-vault
  elif [[ ${XDG_CACHE_HOME:-} == /* ]]; then
    cache=$XDG_CACHE_HOME/agent-vault
  else
    cache=${HOME:-${AGENT_VAULT_HOME:-}}/.cache/agent-vault
  fi
  [[ $cache == /* ]] || die "the cache '$cache' would depend on the working directory; give an absolute path"
}
find_cache
export root cache

# Such a flag is the first of a script's arguments, and is taken from them here.
env_file=()
if [[ ${1:-} == --env-file ]]; then
  (($# > 1)) || die "--env-file needs a file"
  env_file=(--env-file "$(absolute "$2")")
  shift 2
fi

# Adds what --env-file and AGENT_VAULT_HOME/.env say about the sandbox image. The command
# reads them, so that they mean the same here. Usage: read_settings PROGRAMS
read_settings() {
  local settings setting
  settings=$("$1/agent-vault" image-settings "${env_file[@]}")
  while IFS= read -r setting; do
    [[ -z $setting ]] || export "${setting?}"
  done <<<"$settings"
  find_cache
}

# Runs scripts/build, and then agrees with it on where the image is.
build_all() {
  "$root/scripts/build" "${env_file[@]}" "$@"
  read_settings "$root/build/bin"
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "there is no sudo; as root, run: $*"
  fi
}

# Installs those of the Debian packages that are missing.
install_packages() {
  command -v apt-get >/dev/null || die "this needs Debian or Ubuntu"
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "Installing ${missing[*]}"
  # One broken source of someone else's need not stop the install.
  as_root apt-get update -qq || true
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -q --no-install-recommends "${missing[@]}" >&2
}

# Installs packages from conda-forge into $cache/programs/NAME. Fails if they are
# not to be had. Usage: install_conda_packages NAME PACKAGE...
install_conda_packages() {
  local prefix=$cache/programs/$1
  shift
  [[ ! -s $prefix/conda-meta/history ]] || return 0
  command -v micromamba >/dev/null || return 1
  say "Installing $*"
  micromamba create -y -q -p "$prefix" -c conda-forge "$@" >&2
}

# Puts such a program on PATH, unless it is there. Usage: use_conda_program PROGRAM PACKAGE...
use_conda_program() {
  command -v "$1" >/dev/null && return
  install_conda_packages "$@" && PATH=$PATH:$cache/programs/$1/bin
}

# Makes a Python environment of pinned packages, and prints its directory.
# Usage: python_environment NAME PACKAGE==VERSION...
python_environment() {
  local directory=$cache/python/$1
  shift
  if [[ $(cat "$directory/installed" 2>/dev/null) != "$*" ]]; then
    install_packages python3-venv
    say "Installing $*"
    /usr/bin/python3 -m venv --clear "$directory"
    "$directory/bin/pip" install -q "$@" >&2
    echo "$*" >"$directory/installed"
  fi
  echo "$directory"
}

# Where sandbox/image/fetch_scanner.py is to put osv-scanner. A new pin gets a new folder.
scanner_folder() {
  mkdir -p "$cache/programs"
  echo "$cache/programs/osv-scanner-$(sha256sum <"$root/sandbox/image/fetch_scanner.py" | cut -c 1-16)"
}

# Other people's verifiers, for the tests and the benchmarks.
interop_python() {
  python_environment interop alethech==0.9.5 securesystemslib==1.6.0 cryptography==51.0.1 click==8.5.1
}

has_docker() { docker version >/dev/null 2>&1; }
