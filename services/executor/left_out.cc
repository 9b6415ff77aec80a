#include "services/executor/left_out.h"

#include <algorithm>
#include <set>
#include <span>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/json.h"
#include "lib/base/regex.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/provenance/proposal.h"
#include "re2/re2.h"

namespace agentvault::executor {
namespace {

constexpr size_t kMaxPaths = 300;
// The script lists one more.
constexpr size_t kMaxFiles = 100;

// The files that one shell command writes, as it names them. A path that ends
// in a slash stands for all that is below it.
std::vector<std::string> PathsWrittenBy(const std::string& command) {
  static const LazyRE2 kMove = {R"(\bmv\s+([^;&|\n]+))"};
  static const LazyRE2 kTarget = {
      R"((?:>|\btee(?: -a)? ) *['"]?([^\s;&|<>'"]+))"};
  static const LazyRE2 kSource = {
      R"(\.(py|sh|go|rs|rb|java|kt|ts|tsx|c|cc|cpp|h|hpp|sql|md)$)"};
  static const LazyRE2 kFolder = {R"(\bcd +['"]?([^\s;&|<>'"]+))"};
  std::vector<std::string> paths;
  for (const absl::string_view operands : FindAll(*kMove, command)) {
    const std::vector<std::string> words =
        absl::StrSplit(operands, absl::ByAnyChar(" \t'\""), absl::SkipEmpty());
    for (const std::string& word : words) {
      const Path moved(std::string(absl::StripSuffix(word, "/")));
      if (&word == &words.back()) {
        paths.push_back(moved);
      } else {
        paths.push_back(words.back() / moved.filename());
        paths.push_back(paths.back() + "/");
      }
    }
  }
  // Most output that is sent to a file is a program's, and not the agent's.
  for (const absl::string_view found : FindAll(*kTarget, command)) {
    std::string target(found);
    if (absl::StrContains(command, "<<") || RE2::PartialMatch(target, *kSource))
      paths.push_back(std::move(target));
  }
  const size_t named = std::min(paths.size(), kMaxPaths);
  for (const absl::string_view folder : FindAll(*kFolder, command)) {
    for (size_t i = 0; i < named && paths.size() < kMaxPaths; ++i)
      paths.push_back(Path(std::string(folder)) / paths[i]);
  }
  return paths;
}

}  // namespace

// Each line is a letter for its kind, a slash and a path, and the listing is
// between two NULs. What the agent is known to have written always counts, and
// so does a file in a submodule, or with the content or the name of a deleted
// one. Any other counts if it is text that no build seems to have made. A
// folder stands for its files if they are many, or have the names of the
// repository's sources. A user's image may have only BusyBox's tools.
const char* const kListLeftOut = R"sh(
cd /repo
base=$1
shift
lines() { tr '\n\0' '?\n'; }
pick() { grep -a "$@" || true; }
installed='/(__pycache__|node_modules|site-packages|\.?venv)/'
caches="$installed"'|/(\.(git|tox|nox|eggs|gradle|npm|yarn|hypothesis)|\.[a-z_-]*cache|[^/]*\.egg-info)/'
output='/(_?build|dist|out|target|obj|bin|coverage|htmlcov|test-results|\.(next|nuxt|svelte-kit|nyc_output)|CMakeFiles|cmake-build-[a-z]*)/'
products='/(\.coverage[^/]*|\.[a-z]*cache|\.DS_Store|pyvenv\.cfg|lib64|_version\.py|(coverage|junit)[^/]*\.(xml|json))$|\.(py[cod]|[oad]|so|obj|out|class|log|map|lcov|tsbuildinfo|tmp)$'
at=$GIT_DIR/left-out
{
  git ls-files -zoi --exclude-standard | lines | sed 's|^|i/|'
  git ls-files -zs | lines | pick '^160000 ' | cut -f 2- | while IFS= read -r folder; do
    find "./$folder" -name .git -prune -o ! -type d -print0 2> /dev/null | lines | sed 's|^\.|s|'
  done
} > "$at.all"
printf '\0' >&2
if [ -s "$at.all" ]; then
  { printf 'i/%s\n' "$@"; printf 's/%s\n' "$@"; } > "$at.written"
  git ls-files -z | lines > "$at.tracked"
  git ls-files -zoi --exclude-standard --directory | lines | sed 's|^|i/|' > "$at.folders"
  git diff-index --cached -zM --diff-filter=D --name-only "$base" | lines > "$at.deleted"
  git diff-index --cached -M --diff-filter=D "$base" | cut -d ' ' -f 3 > "$at.blobs"
  pick -vE "$caches" "$at.all" > "$at.uncached"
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
    ' "$at.folders" "$at.tracked" - | sed -n 1,1000p | while IFS= read -r entry; do
      if [ ! -f ".${entry#?}" ] || [ ! -s ".${entry#?}" ] || grep -Iq '' ".${entry#?}"; then printf '%s\n' "$entry"; fi
    done
  } | sort -u | sed -n 1,101p >&2
fi
printf '\0' >&2
set -- "$base")sh";

absl::StatusOr<std::vector<std::string>> PathsWritten(TaskReader& task) {
  const Trail& trail = task.trail();
  std::set<std::string> all;
  for (const StepRecords& step :
       std::span(trail.steps()).subspan(trail.first_live_step())) {
    const v1::ToolCall& call = step.cause->commit.move().call();
    if (call.tool() != "edit_file" && call.tool() != "run_command") continue;
    ASSIGN_OR_RETURN(const std::string text, task.Blob(call.arguments()));
    const Json arguments = ParseJson(text).value_or(Json());
    std::vector<std::string> paths =
        PathsWrittenBy(TextOf(arguments, "command"));
    paths.push_back(TextOf(arguments, "path"));
    for (const std::string& path : paths) {
      const std::string whole = (Path("/repo") / path).lexically_normal();
      absl::string_view within = whole;
      // OneLine changes a path that is long, or has a control code.
      if (absl::ConsumePrefix(&within, "/repo/") && whole == OneLine(whole) &&
          all.size() < kMaxPaths)
        all.emplace(within);
    }
  }
  return std::vector<std::string>(all.begin(), all.end());
}

std::string DescribeLeftOut(absl::string_view errors) {
  std::string lines;
  errors.remove_prefix(errors.find('\0') + 1);
  size_t count = 0;
  for (const absl::string_view entry : absl::StrSplit(
           errors.substr(0, errors.find('\0')), '\n', absl::SkipEmpty())) {
    if (++count > kMaxFiles) {
      absl::StrAppend(&lines, entry[0] == 't' ? kNoGapMark : "",
                      "More files than these are not in the patch.\n");
      break;
    }
    if (entry[0] == 't') {
      absl::StrAppend(&lines, kNoGapMark,
                      OneLine(absl::ClippedSubstr(entry, 2)),
                      " is not in the patch: Git ignores it, and it looks like "
                      "a build's output.\n");
      continue;
    }
    absl::StrAppend(&lines, OneLine(absl::ClippedSubstr(entry, 2)),
                    " is not in the patch, since ",
                    entry[0] == 'i'
                        ? "Git ignores it"
                        : "it is in a submodule or another repository",
                    ".\n");
  }
  return lines;
}

}  // namespace agentvault::executor
