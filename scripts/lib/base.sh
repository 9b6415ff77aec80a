# shellcheck shell=bash disable=SC2154  # image.sh sets source_directory.
# The sandbox image's Debian packages and wheels. A change to this file makes
# every host download them again.

suite=bookworm

# The sources for mmdebstrap, a line each. With none, it uses Debian's own.
mirrors() {
  if [[ -n ${AGENT_VAULT_MIRROR:-} ]]; then
    echo "$AGENT_VAULT_MIRROR"
    return
  fi
  # shellcheck disable=SC2016  # These are apt's variables.
  apt-get indextargets --format '$(LABEL)|$(REPO_URI)' 'Origin: Debian' 'Created-By: Packages' |
    sed -n -e "s/^Debian|\(.*\)/deb \1 $suite main/p" \
      -e "s/^Debian-Security|\(.*\)/deb \1 $suite-security main/p" | sort -u
}

# Runs the image's own Python, through its own loader. Usage: python_of ROOTFS ARGUMENT...
python_of() {
  local rootfs=$1 libraries
  shift
  libraries=$(dirname "$rootfs"/usr/lib/*-linux-gnu/libc.so.6)
  env PYTHONHOME="$rootfs/usr" "$libraries"/ld-linux-*.so.? --library-path "$libraries" \
    "$rootfs/usr/bin/python3" -B -s "$@"
}

# Every byte is hashed at each start, so what never runs is left out. Debian's
# npm depends on whole packages for one module each, and so on webpack and Babel.
drop_unused() {
  local to=$1
  rm -rf "$to"/usr/bin/*lto-dump* "$to"/usr/lib/*-linux-gnu/lib{crypto,ssl}.a \
    "$to"/usr/share/nodejs/{@babel,@types,@webassemblyjs,babel*,caniuse-lite,core-js*} \
    "$to"/usr/share/nodejs/{es-abstract,eslint*,handlebars,istanbul*,lodash*,nyc,regenerat*} \
    "$to"/usr/share/nodejs/{tape,terser*,web-streams-polyfill,webassemblyjs,webpack*}
  rm -f "$to"/usr/bin/{babeljs*,browserslist,eslint,handlebars,istanbul,nyc,tape,terser,webpack}
}

# Installs semgrep, uv, rattler and Poetry where no project's Python can import
# them, and cvss beside the tools' other libraries. pip takes its index from the
# host's configuration.
add_wheels() {
  local to=$1 wheels=$1/opt/poetry
  PYTHONPATH=$to/usr/lib/python3/dist-packages python_of "$to" -m pip install --quiet \
    --disable-pip-version-check --root-user-action ignore --no-compile --no-deps --no-user \
    --only-binary :all: --require-hashes -r "$source_directory/wheels.txt" --target "$wheels" >&2

  # Reviews call semgrep's engine directly, so its command line is not kept.
  mkdir -p "$to/opt/semgrep" "$to/usr/local/bin"
  mv "$wheels"/semgrep/bin/{semgrep-core,libs} "$wheels"/semgrep-*.dist-info/METADATA "$to/opt/semgrep/"
  chmod +x "$to/opt/semgrep/semgrep-core"
  mv "$wheels/bin/uv" "$to/usr/local/bin/"
  mkdir "$to/opt/rattler"
  mv "$wheels"/{rattler,py_rattler-*} "$to/opt/rattler/"
  mv "$wheels"/cvss-*.dist-info/LICENSE "$wheels/cvss/"
  mv "$wheels/cvss" "$to/usr/lib/python3/dist-packages/"
  rm -rf "${wheels:?}"/{bin,cvss-*,semgrep,semgrep-*,uv,uv-*}
  # It falls back on plain Python, and only suggests a command after a typo.
  find "$wheels/rapidfuzz" -name '*.so' -delete
  install -m 755 "$source_directory/poetry" "$to/usr/local/bin/"
}

# Unpacks the packages, which takes no privileges, and then does the little that
# their install scripts would have.
make_base() {
  local to=$1 sources directory link
  command -v mmdebstrap >/dev/null || die "install the packages mmdebstrap and debian-archive-keyring"
  mapfile -t sources < <(mirrors)
  mkdir -p "$to"
  for directory in bin sbin lib lib64; do
    mkdir -p "$to/usr/$directory"
    ln -s "usr/$directory" "$to/$directory"
  done
  mmdebstrap --variant=extract --mode=chrootless --skip=check/empty,check/chrootless \
    --include="$(grep -v '^#' "$source_directory/packages.txt" | paste -sd ,)" \
    "$suite" "$to" "${sources[@]}" >&2
  rm -rf "$to"/usr/share/{doc,man,info,locale,lintian} "$to"/var/{tmp,run,cache/*,lib/apt,log/*} \
    "$to"/etc/apt "$to"/usr/lib/python3*/EXTERNALLY-MANAGED
  find "$to/dev" -mindepth 1 -delete
  ln -s /tmp "$to/var/tmp"
  ln -s /run "$to/var/run"
  for link in awk:gawk cc:gcc c89:c89-gcc c99:c99-gcc python:python3 which:which.debianutils; do
    ln -sf "${link#*:}" "$to/usr/bin/${link%:*}"
  done
  ln -sf /proc/self/mounts "$to/etc/mtab"
  echo 'root:x:0:0:root:/root:/bin/bash' >"$to/etc/passwd"
  echo 'root:x:0:' >"$to/etc/group"
  echo 'root:*:19000:0:99999:7:::' >"$to/etc/shadow"
  cat "$to"/usr/share/ca-certificates/mozilla/*.crt >"$to/etc/ssl/certs/ca-certificates.crt"

  drop_unused "$to"
  "$to/usr/sbin/ldconfig" -r "$to"
  add_wheels "$to"
  python_of "$to" -S -m compileall -qq -f -s "$to" -p / \
    --invalidation-mode unchecked-hash "$to"/usr/lib/python3* "$to"/opt/{poetry,rattler} || true
  chmod -R u+w,a+rX,ug-s "$to"
}
