# What keeps the set-up's files and a build's output out of a patch, whether or not the
# project ignores them. make_patch.sh runs after this, with the patterns of ecosystem.toml.
# A user's image may have only BusyBox's tools.

# Makes Git ignore what `setup.prepare` added to /repo. The agent can change that list, so
# only a plain file counts, with at most 10,000 patterns that are quick to match.
ignore_prepared() {
  list=/home/agent/.agent-vault/exclude
  if [ -f $list ] && [ ! -L $list ] && [ -r $list ] && [ -s $list ]; then
    head -c 1048576 $list | tr -d '\0' |
      awk 'length($0) < 1000 && split($0, parts, "*") < 5 && !/^!/ && ++count <= 10000' > "$GIT_DIR/info/exclude"
  fi
  # What a coding agent's file says that it leaves behind.
  if [ -n "${AGENT_VAULT_IGNORE-}" ]; then printf '%s\n' "$AGENT_VAULT_IGNORE" >> "$GIT_DIR/info/exclude"; fi
}

# Reads paths of untracked files, and prints those that a build made. $1 is a file with the
# base's paths, and $2 one with those that the agent is known to have written. A kind of
# folder or file that the base has too, perhaps for its tests, is not taken for output.
# Programs and libraries outside a build's own folder may have been meant, so those also go
# to the file `programs`.
build_output() {
  : > "$GIT_DIR/undecided"
  : > "$GIT_DIR/programs"
  FOLDERS="^(\\.gradle|\\.[a-z_-]*cache|CMakeFiles|\\.libs|\\.deps$installed_folders$cache_folders$output_folders)\$" \
    FILES='\.(l?o|l?a|so(\.[0-9]+)*|gc(da|no|ov)|prof(raw|data)|py[co]|tsbuildinfo)$' \
    NAMES='^(a\.out|\.coverage(\..*\.[0-9]+\..*)?|coverage\.(xml|out|info)|lcov\.info|CMakeCache\.txt|cmake_install\.cmake|CTestTestfile\.cmake)$' \
    MARKS='^(CACHEDIR\.TAG|\.rustc_info\.json|CMakeCache\.txt|\.ninja_log|build\.ninja|pyvenv\.cfg|lcov\.info|coverage-final\.json)$' \
    awk -F / -v undecided="$GIT_DIR/undecided" -v programs="$GIT_DIR/programs" '
    function kind_of(name) {
      if (name ~ ENVIRON["NAMES"]) return name
      return match(name, ENVIRON["FILES"]) ? substr(name, RSTART) : ""
    }
    function folder_of(path) { sub(/[^\/]*$/, "", path); return path }
    { line = $0; gsub(/^"|"$/, "") }
    FILENAME == ARGV[1] {
      for (i = 1; i < NF; i++) has[$i "/"]
      for (folder = folder_of($0); !(folder in old); folder = folder_of(substr(folder, 1, length(folder) - 1))) old[folder]
      has[kind_of($NF)]
      next
    }
    FILENAME == ARGV[2] { written[$0]; next }
    {
      lines[++count] = line
      paths[count] = $0
      new[$0]
      # Build tools leave such a file in a folder that is all theirs.
      folder = folder_of($0)
      if ($NF ~ ENVIRON["MARKS"] && folder != "" && !(folder in old) && !($0 in written)) marked[folder]
    }
    END {
      for (n = 1; n <= count; n++) {
        path = paths[n]
        last = split(path, parts, "/")
        kind = kind_of(parts[last])
        object = path
        made = (kind != "" && !(kind in has)) || (sub(/\.d$/, ".o", object) && object in new)
        is_library = made && kind ~ /^\.(a|so)/
        meant = path in written
        within = 0
        folder = ""
        for (i = 1; i < last; i++) {
          folder = folder parts[i] "/"
          if (folder in written) meant = 1
          if (folder in marked || (!((parts[i] "/") in has) && parts[i] ~ ENVIRON["FOLDERS"])) within = 1
          if (!(folder in old) && folder ~ /(^|\/)(build\/(lib|temp|bdist)([.-][^\/]*)?|Testing\/Temporary)\/$/) within = 1
        }
        if (meant) continue
        if (is_library && !within) print lines[n] > programs
        if (made || within) print lines[n]; else if (++others <= 5000) print lines[n] > undecided
      }
    }
  ' "$1" "$2" -
  # A program that the linker made often has no suffix to tell it by.
  while IFS= read -r path; do
    if [ -x "$path" ] && [ -f "$path" ] && [ ! -L "$path" ] &&
      [ "$(head -c 4 "./$path" 2> /dev/null | tr -d '\0')" = "$(printf '\177ELF')" ]; then
      printf '%s\n' "$path" | tee -a "$GIT_DIR/programs"
    fi
  done < "$GIT_DIR/undecided"
}
