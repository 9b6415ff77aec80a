# Lists the files that a task wrote and that its patch cannot hold. The executor runs it
# within the script that makes the patch, after setting the patterns of ecosystem.toml.
# $1 is the base commit, and the other arguments are paths that the agent is known to
# have written. A user's image may have only BusyBox's tools.
#
# The list goes to standard error, between two NULs. Each line is a letter, a slash and a
# path: i is ignored by Git, s is in a submodule, and t looks like a build's output.
# What make_patch.sh has put in $omitted comes first.
#
# A known path is always listed, and so is a file in a submodule, or one with the content
# or the name of a deleted file. Any other is listed if it is text that neither a build nor
# the set-up seems to have made.
# A folder stands for its files if they are many, or are named like sources.
cd /repo
base=$1
shift
lines() { tr '\n\0' '?\n'; }
pick() { grep -a "$@" || true; }
installed="/(${installed_folders#|})/"
caches="$installed|/(\.git|\.gradle|\.[a-z_-]*cache$cache_folders)/"
output="/(_?build|dist|out|target|obj|bin|coverage|test-results|CMakeFiles|cmake-build-[a-z]*$output_folders)/"
products="/(\.coverage[^/]*|\.[a-z]*cache|\.DS_Store|(coverage|junit)[^/]*\.(xml|json)$output_files)\$"
products=$products'|\.([oad]|so|obj|out|class|log|map|lcov|tmp)$'
at=$GIT_DIR/left-out
# Usually the index has every file and no submodule, and two programs can show that.
if git ls-files -ost --directory | grep -qaE '^(\?|H 160000) '; then
  git ls-files -zoi --exclude-standard | lines | sed 's|^|i/|'
  git ls-files -zs | lines | pick '^160000 ' | cut -f 2- | while IFS= read -r folder; do
    find "./$folder" -name .git -prune -o ! -type d -print0 2> /dev/null | lines | sed 's|^\.|s|'
  done
fi > "$at.all"
printf '\0' >&2
if [ -s "$omitted" ]; then sort -u "$omitted" | sed -n 1,101p >&2; fi
if [ -s "$at.all" ]; then
  { printf 'i/%s\n' "$@"; printf 's/%s\n' "$@"; } > "$at.written"
  git ls-files -z | lines > "$at.tracked"
  git ls-files -zoi --exclude-standard --directory | lines | sed 's|^|i/|' > "$at.folders"
  git diff-index --cached -zM --diff-filter=D --name-only "$base" | lines > "$at.deleted"
  git diff-index --cached -M --diff-filter=D "$base" | cut -d ' ' -f 3 > "$at.blobs"
  pick -vE "$caches" "$at.all" > "$at.uncached"
  : > "$at.made"
  if [ -s "$at.uncached" ]; then
    if [ -s "$GIT_DIR/info/exclude" ]; then git ls-files -zoi -X "$GIT_DIR/info/exclude" | lines; fi > "$at.made"
    sed -n 's|^i/||p' "$at.uncached" | build_output "$at.tracked" /dev/null >> "$at.made"
  fi
  {
    pick -xFf "$at.written" "$at.all"
    pick -vE "$installed" "$at.all" | awk '
      FILENAME != "-" { written[$0]; next }
      { path = $0; while (sub(/[^\/]+\/?$/, "", path) && length(path) > 2) if (path in written) print }
    ' "$at.written" -
    pick '^s' "$at.uncached"
    if [ -s "$at.deleted" ]; then
      awk -F / '
        FILENAME ~ /deleted$/ { gone[$NF]; next }
        FILENAME ~ /tracked$/ { delete gone[$NF]; next }
        $NF in gone
      ' "$at.deleted" "$at.tracked" "$at.uncached"
      sed -n 1,5000p "$at.uncached" | while IFS= read -r entry; do
        if [ -f ".${entry#?}" ] && [ -s ".${entry#?}" ] && [ -r ".${entry#?}" ]; then printf '%s\n' "$entry"; fi
      done > "$at.files"
      sed 's/^./\./' "$at.files" | git hash-object --no-filters --stdin-paths | awk '
        FILENAME ~ /blobs$/ { gone[$0]; next }
        FILENAME ~ /files$/ { file[FNR] = $0; next }
        $0 in gone { print file[FNR] }
      ' "$at.blobs" "$at.files" -
    fi
    pick '^i' "$at.uncached" | pick -vE "$output|$products" | awk -F / '
      function stem(name) { sub(/\..*/, "", name); return name }
      FILENAME ~ /folders$/ { ignored[$0]; next }
      FILENAME ~ /tracked$/ { names[$NF]; if (stem($NF) != "") stems[stem($NF)]; next }
      FILENAME ~ /made$/ { made["i/" $0]; next }
      $0 in made { next }
      {
        folder = "i/"
        for (i = 2; i < NF && !(folder in ignored); i++) folder = folder $i "/"
        if (!(folder in ignored)) print
        else if (stem($NF) in stems && !($NF in names)) built[folder]
        else if (++count[folder] > 20) { built[folder]; delete files[folder] }
        else files[folder] = files[folder] $0 "\n"
      }
      END {
        for (folder in files) printf "%s", files[folder]
        for (folder in built) print "t" substr(folder, 2)
      }
    ' "$at.folders" "$at.tracked" "$at.made" - | sed -n 1,1000p | while IFS= read -r entry; do
      if [ ! -f ".${entry#?}" ] || [ ! -s ".${entry#?}" ] || grep -Iq '' ".${entry#?}"; then printf '%s\n' "$entry"; fi
    done
  } | sort -u | sed -n 1,101p >&2
fi
printf '\0' >&2
set -- "$base"
