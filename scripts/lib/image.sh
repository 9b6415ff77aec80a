# shellcheck shell=bash disable=SC2154  # common.sh sets root and cache.
# What makes any Linux image a sandbox image: the warden, the tools and the user.

agent_id=10001
source_directory=$root/sandbox/image

# The files of chores/ and sandbox/ that go into the image, relative to $root.
tool_files() {
  find chores sandbox \( -name tests -o -name __pycache__ -o -path sandbox/image \) -prune \
    -o -type f -print | LC_ALL=C sort
}

# Installed, these scripts are in PREFIX/share/agent-vault/scripts.
# shellcheck disable=SC2034  # build-image writes the manifest.
if [[ -d $root/services ]]; then
  programs=$root/build/bin
  read_settings "$programs"
  manifest=$root/build/share/agent-vault/image.json
else
  programs=$root/../../bin
  read_settings "$programs"
  manifest=$cache/images/image.json
fi
[[ -z ${AGENT_VAULT_DOCKER_SOCKET:-} ]] || export DOCKER_HOST=unix://$AGENT_VAULT_DOCKER_SOCKET

# Usage: make_overlay DIRECTORY ETC PATH, where ETC holds the image's own passwd,
# group and nsswitch.conf, as far as it has them, and PATH is the image's.
make_overlay() {
  local to=$1 etc=$2 search=$3 file
  mkdir -p "$to"/{etc,repo,env,agent,input,home/agent,usr/local/bin,var/lib/extrausers}
  mkdir -p "$to/opt/agent-vault/tools"
  # Docker gives a tmpfs the mode of the directory that it covers.
  install -d -m 1777 "$to/tmp"
  install -m 755 "$programs/agent-vault-warden" "$to/opt/agent-vault/warden"
  install -m 755 "$source_directory/agent-tool" "$to/usr/local/bin/"
  # Where agent-tool looks for programs: nowhere that a step or a project can fill.
  tr : '\n' <<<"$search:/usr/local/bin:/usr/bin:/bin" |
    awk '/^\// && !/^\/(home\/agent|repo|env|tmp)(\/|$)/ && !seen[$0]++' |
    paste -sd : >"$to/opt/agent-vault/path"
  tool_files | tar --mode=u=rwX,go=rX -c -T - |
    tar -C "$to/opt/agent-vault/tools" -x --no-same-owner

  for file in passwd group nsswitch.conf; do
    grep -Ev '^(agent|passwd|group|hosts):' "$etc/$file" >"$to/etc/$file" 2>/dev/null || true
  done
  echo "agent:x:$agent_id:$agent_id:agent:/home/agent:/bin/bash" >>"$to/etc/passwd"
  echo "agent:x:$agent_id:" >>"$to/etc/group"
  # So that libc finds the agent without opening /etc/passwd.
  grep '^agent:' "$to/etc/passwd" >"$to/var/lib/extrausers/passwd"
  grep '^agent:' "$to/etc/group" >"$to/var/lib/extrausers/group"
  # For any other name it does, and the warden gives it these instead.
  printf '%s\n' 'root:x:0:0:root:/root:/bin/sh' 'nobody:x:65534:65534:nobody:/nonexistent:/bin/false' |
    cat - "$to/var/lib/extrausers/passwd" >"$to/opt/agent-vault/passwd"
  printf '%s\n' 'root:x:0:' 'nogroup:x:65534:' |
    cat - "$to/var/lib/extrausers/group" >"$to/opt/agent-vault/group"
  grep -q ':65534:' "$to/etc/group" || echo 'nogroup:x:65534:' >>"$to/etc/group"
  printf '%s\n' 'passwd: extrausers files' 'group: extrausers files' 'hosts: files dns' \
    >>"$to/etc/nsswitch.conf"

  printf '%s\n' '[user]' 'name = agent' 'email = agent@sandbox.invalid' \
    '[safe]' 'directory = *' '[init]' 'defaultBranch = main' \
    '[gc]' 'autoDetach = false' '[maintenance]' 'autoDetach = false' >"$to/etc/gitconfig"
  printf '%s\n' '[global]' 'disable-pip-version-check = true' >"$to/etc/pip.conf"
  # Each of these is a request that nobody asked for, which would be signed as a block.
  printf '%s\n' 'update-notifier = false' 'audit = false' 'fund = false' >"$to/etc/npmrc"
}

# Usage: add_overlay_to_docker BASE OVERLAY NAME
add_overlay_to_docker() {
  local base=$1 overlay=$2 name=$3 container
  container=$(docker create "$base" true)
  tar -C "$overlay" --owner=0 --group=0 --numeric-owner -c . | docker cp - "$container:/"
  # A new volume takes its owner from the directory that it covers.
  tar -C "$overlay" --owner=$agent_id --group=$agent_id --numeric-owner -c repo env agent home/agent |
    docker cp - "$container:/"
  docker commit "$container" "$name" >/dev/null
  docker rm -v "$container" >/dev/null
}

# Usage: publish_directory ROOTFS NAME. Moves ROOTFS to where bubblewrap looks.
publish_directory() {
  local rootfs=$1 name=$2
  mkdir -p "$rootfs"/{proc,sys,dev,tmp}
  rm -f "$rootfs"/etc/{hosts,hostname,resolv.conf}
  printf '%s\n' '127.0.0.1 localhost sandbox' '::1 localhost' >"$rootfs/etc/hosts"
  echo sandbox >"$rootfs/etc/hostname"
  echo 'nameserver 127.0.0.53' >"$rootfs/etc/resolv.conf"
  chmod 755 "$rootfs"
  rm -rf "${cache:?}/images/$name"
  mv "$rootfs" "$cache/images/$name"
}
