# Prints a patch whatever state /repo is in, leaving out what cannot be in it. The executor
# runs it within the script that makes the patch, after defining two functions: `add_all`
# puts /repo in the index, and `report` prints the index's patch. They and this script take
# the arguments of left_out.sh. Neither stream may pass AGENT_VAULT_PATCH_BYTES.
#
# What is left out goes into the file $omitted, for left_out.sh to print. Each line is a
# letter, a slash and a path: b was built, f is no regular file, l is too large, n has a name that Git
# refuses, s is another repository, and u cannot be read.
#
# A user's image may have only BusyBox's tools. Paths are in Git's quoting, one to a line.
cd /repo
own=$GIT_DIR/patch
omitted=$own.omitted
limit=$AGENT_VAULT_PATCH_BYTES
tab='	'

finish() {
  # It usually has only the two NULs of an empty list, which `read` drops.
  if read -r line < "$own.err" || [ -n "$line" ]; then cat "$own.err"; else printf '\0\0'; fi >&2
  exec cat "$own.out"
}

ignore_prepared
printf '%s\n' "$@" > "$own.written"

# The usual tree is small, and has nothing that could stall Git or fill the disk, and no
# output of a build that Git does not ignore.
if names=$(find . -path ./.git -prune -o \( -name .git -o -type p -o -type s -o -size +2048 \
  -o ! -perm -400 \) -exec false {} + -o -print 2> /dev/null) && [ ${#names} -lt 65536 ]; then
  # In a condition, the subshell would ignore -e.
  set +e
  (
    set -e
    ulimit -f $((limit / 1024))
    add_all "$@"
    added=$(git -c core.quotePath=false diff-index --cached --name-only --diff-filter=A "$1")
    [ -z "$added" ] || [ -z "$(printf '%s\n' "$added" | build_output /dev/null "$own.written")" ]
    report "$@"
  ) > "$own.out" 2> "$own.err"
  status=$?
  set -e
  if [ $status = 0 ]; then finish; fi
fi
unset names

plain_git() { git -c core.quotePath=false -c core.fsync=none "$@"; }
staged() { plain_git diff-index --cached "$@" "$commit"; }

# Reads rows of IS_NEW, BYTES and PATH, and prints the numbers of those that do not fit in $1
# bytes. Room goes to old files before new ones, then to what the agent is known to have
# written, then to the smallest. A crowd of small new files stays or goes as one, so that it
# cannot push out a larger file that is real work.
choose() {
  awk -F "$tab" -v OFS="$tab" '
    function crowd_of(path,   parts, last, folder, i) {
      last = split(path, parts, "/")
      for (i = 1; i < last; i++) {
        folder = folder parts[i] "/"
        if (!(folder in old)) return folder
      }
      return folder "*" (match(parts[last], /\.[A-Za-z]+$/) ? substr(parts[last], RSTART) : "")
    }
    FILENAME ~ /base$/ { if ($1 ~ / tree /) old[$2 "/"]; next }
    FILENAME ~ /written$/ { written[$0]; next }
    {
      rank = 2 * $1 + !($3 in written)
      if (rank < 3 || $2 > 65536) { print rank, $2, $3, FNR; next }
      row[FNR] = $2 OFS $3
      crowd[FNR] = name = crowd_of($3)
      count[name]++
      bytes[name] += $2
    }
    END {
      for (i in row) {
        name = crowd[i]
        print 3, (count[name] > 100 ? sprintf("%.0f", bytes[name]) OFS name : row[i]), i
      }
    }
  ' "$own.base" "$own.written" "$own.rows" | sort -t "$tab" -k 1,1n -k 2,2n -k 3,3 |
    awk -F "$tab" -v room="$1" -v omitted="$omitted" '
      $3 "/" != last {
        last = $3 "/"
        fits = $2 + 0 <= room + 0
        if (fits) room -= $2; else print "l/" $3 >> omitted
      }
      !fits { print $4 }
    ' > "$own.unfit"
}

# Names what Git would pass over in silence, and removes the pipes that it would wait on.
name_odd_files() {
  find . -path ./.git -prune -o -type p \( -name '.git*' -o -path '*/.git/*' \) \
    -print0 > "$own.pipes" 2> /dev/null || true
  for kind in f u; do
    if [ $kind = f ]; then set -- -type p -o -type s; else set -- -type d ! -perm -500; fi
    find . -name .git -prune -o \( "$@" \) -print0 -prune 2> /dev/null |
      tr '\n\0' '?\n' > "$own.$kind"
  done
  xargs -0r rm -f < "$own.pipes"
  git checkout-index -qz --stdin < "$own.pipes" 2> /dev/null || true
  for kind in f u; do
    [ -s "$own.$kind" ] || continue
    plain_git check-ignore --no-index --stdin < "$own.$kind" > "$own.ignored" 2> /dev/null || true
    awk -v kind=$kind '
      FILENAME ~ /ignored$/ { ignored[$0]; next }
      !($0 in ignored) { print kind substr($0, 2) }
    ' "$own.ignored" "$own.$kind" >> "$omitted"
  done
}

# Does what add_all does, but for files that Git would fail on, and those whose size alone
# shows that they cannot fit. Git never has to store or compare those.
add_what_can_fit() {
  git update-index -q --refresh > /dev/null 2>&1 || true
  plain_git diff-files --ignore-submodules=dirty --name-status > "$own.changed" 2> /dev/null
  sed -n "s/^D$tab//p" "$own.changed" | git update-index --force-remove --stdin
  plain_git ls-files -o --exclude-standard > "$own.new" 2> /dev/null || true
  plain_git ls-files > "$own.tracked"
  build_output "$own.tracked" "$own.written" < "$own.new" > "$own.built"
  sed -n '1,20s|^|b/|p' "$GIT_DIR/programs" >> "$omitted"
  awk -v OFS="$tab" 'FILENAME ~ /built$/ { built[$0]; next } !($0 in built) { print "A", $0 }' \
    "$own.built" "$own.new" >> "$own.changed"
  sed -n "s|^[^D]$tab|./|p" "$own.changed" | tr '\n' '\0' |
    xargs -0r stat -c "%A$tab%s$tab%n" > "$own.sizes" 2> /dev/null || true
  git config -f .gitmodules --get-regexp '\.path$' > "$own.modules" 2> /dev/null || true
  : > "$own.rows"
  # A new file may be a deleted one that moved, which takes next to no room.
  room=$(awk -F "$tab" -v OFS="$tab" -v room="$limit" -v rows="$own.rows" -v omitted="$omitted" '
    function name_of(path) { sub(/.*\//, "", path); return path }
    FILENAME ~ /base$/ { split($1, words, " "); was[$2] = words[4] + 0; next }
    FILENAME ~ /sizes$/ { mode[substr($3, 3)] = $1; size[substr($3, 3)] = $2; next }
    FILENAME ~ /modules$/ { sub(/.*\.path /, ""); submodule[$0 "/"]; next }
    $1 == "D" { room += 60 + was[$2]; gone_names[name_of($2)]; gone_sizes[was[$2]]; next }
    $2 in submodule { sub(/\/$/, "", $2); print 0, 60, $2 > rows; next }
    $2 ~ /\/"?$/ { print "s/" $2 >> omitted; next }
    mode[$2] ~ /^[ps]/ { print "f/" $2 >> omitted; next }
    mode[$2] ~ /^--/ { print "u/" $2 >> omitted; next }
    {
      growth = size[$2] - ($1 == "A" ? 0 : was[$2])
      is_new = $1 == "A" && !(name_of($2) in gone_names) && !(growth > 1024 && growth in gone_sizes)
      print is_new, sprintf("%.0f", 60 + (growth > 0 ? growth : 0)), $2 > rows
    }
    END { printf "%.0f", room }
  ' "$own.base" "$own.sizes" "$own.modules" "$own.changed")
  choose "$room"
  awk -F "$tab" '
    FILENAME ~ /unfit$/ { unfit[$0]; next }
    !(FNR in unfit) { print $3 }
  ' "$own.unfit" "$own.rows" > "$own.fit"
  if ! plain_git update-index --add --replace --stdin < "$own.fit" 2> "$own.err"; then
    while IFS= read -r path; do
      printf '%s\n' "$path" | plain_git update-index --add --replace --stdin ||
        printf 'u/%s\n' "$path" >> "$omitted"
    done < "$own.fit" 2> "$own.err"
  fi
  sed -n 's|^Ignoring path |n/|p' "$own.err" >> "$omitted"
}

# The bytes of each file's part of a patch. A change of type has the same header twice.
part_sizes() {
  tr '\0' . | awk '
    /^diff --git / && $0 != header { if (NR > 1) printf "%.0f\n", bytes; header = $0; bytes = 0 }
    { bytes += length($0) + 1 }
    END { if (NR) printf "%.0f\n", bytes }
  '
}

# Takes changes back out of the index until the rest fits in $1 bytes. A binary file also
# goes to standard error in full, so it costs the larger of its two forms.
shrink_to() {
  staged --raw --find-renames > "$own.raw"
  staged --patch --binary --find-renames | part_sizes > "$own.parts"
  staged --numstat > "$own.counts"
  staged --text -U99999999 | part_sizes > "$own.wholes"
  awk -F "$tab" '
    FILENAME ~ /parts$/ { part[FNR] = $0; next }
    FILENAME ~ /wholes$/ { whole[FNR] = $0; next }
    FILENAME ~ /counts$/ { if ($1 == "-") binary[$3] = whole[FNR]; next }
    {
      bytes = binary[$2] + binary[$3]
      printf "%d\t%.0f\t%s\n", ($1 ~ /A$/), (bytes > part[FNR] + 0 ? bytes : part[FNR]), $NF
    }
  ' "$own.parts" "$own.wholes" "$own.counts" "$own.raw" > "$own.rows"
  choose "$1"
  awk -F "$tab" '
    FILENAME ~ /unfit$/ { unfit[$0]; next }
    FNR in unfit {
      split(substr($1, 2), was, " ")
      if (NF > 2) print "0 " was[3] FS $3
      print was[1] " " was[3] FS $2
    }
  ' "$own.unfit" "$own.raw" | git update-index --index-info
}

commit=$1
rm -f "$GIT_DIR/index.lock"
: > "$omitted"
git read-tree "$commit"
plain_git ls-tree -rtl "$commit" > "$own.base"
name_odd_files
add_what_can_fit
# One round is nearly always enough. The list of what is left out needs room too.
for room in "$limit" $((limit * 3 / 4)) $((limit / 4)) 0; do
  report "$@" > "$own.out" 2> "$own.err"
  if [ "$(wc -c < "$own.out")" -le "$limit" ] && [ "$(wc -c < "$own.err")" -le "$limit" ]; then finish; fi
  shrink_to "$room"
done
report "$@"
