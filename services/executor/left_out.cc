#include "services/executor/left_out.h"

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
#include "re2/re2.h"

namespace agentvault::executor {
namespace {

constexpr size_t kMaxPaths = 300;
// The script lists one more.
constexpr size_t kMaxFiles = 100;

// The files that one shell command writes, as it names them.
std::vector<std::string> PathsWrittenBy(const std::string& command) {
  static const LazyRE2 kMove = {R"(\bmv\s+([^;&|\n]+))"};
  static const LazyRE2 kTarget = {
      R"((?:>|\btee(?: -a)? ) *['"]?([^\s;&|<>'"]+))"};
  static const LazyRE2 kSource = {
      R"(\.(py|sh|go|rs|rb|java|kt|ts|tsx|c|cc|cpp|h|hpp|sql|md)$)"};
  std::vector<std::string> paths;
  for (const absl::string_view operands : FindAll(*kMove, command)) {
    const std::vector<std::string> words =
        absl::StrSplit(operands, absl::ByAnyChar(" \t'\""), absl::SkipEmpty());
    for (const std::string& word : words) {
      paths.push_back(&word == &words.back()
                          ? Path(word)
                          : words.back() / Path(word).filename());
    }
  }
  // Most output that is sent to a file is a program's, and not the agent's.
  for (const absl::string_view found : FindAll(*kTarget, command)) {
    std::string target(found);
    if (absl::StrContains(command, "<<") || RE2::PartialMatch(target, *kSource))
      paths.push_back(std::move(target));
  }
  return paths;
}

}  // namespace

// Each line is a letter for its kind, a slash and a path, and the listing is
// between two NULs. What the agent is known to have written always counts. Any
// other file counts if it has the name of a deleted one, or is text that no
// build seems to have made. A user's image may have only BusyBox's tools.
const char* const kListLeftOut = R"sh(
cd /repo
base=$1
shift
lines() { tr '\n\0' '?\n'; }
pick() { grep -a "$@" || true; }
caches='/(__pycache__|node_modules|\.?venv|\.(git|tox|nox|eggs|gradle|npm|yarn|hypothesis)|\.[a-z_-]*cache|[^/]*\.egg-info)/'
output='^i.*/(_?build|dist|out|target|obj|bin|coverage|htmlcov|\.next|\.nyc_output|CMakeFiles|cmake-build-[a-z]*)/'
products='/(\.coverage[^/]*|\.[a-z]*cache|\.DS_Store|(coverage|junit)[^/]*)$|\.(py[cod]|[oad]|so|obj|out|class|log|map|lcov|tsbuildinfo|tmp)$'
{
  git ls-files -zoi --exclude-standard | lines | sed 's|^|i/|'
  git ls-files -zs | lines | pick '^160000 ' | cut -f 2- | while IFS= read -r folder; do
    find "./$folder" -name .git -prune -o ! -type d -print0 2> /dev/null | lines | sed 's|^\.|s|'
  done
} > "$GIT_DIR/unlisted"
printf '\0' >&2
if [ -s "$GIT_DIR/unlisted" ]; then
  { printf 'i/%s\n' "$@"; printf 's/%s\n' "$@"; } > "$GIT_DIR/written"
  { echo '^$'; git diff-index --cached --name-only -zM --diff-filter=D "$base" | lines |
      sed 's|.*/||; s/[][\.*^$+?(){}|]/\\&/g; s|.*|/&$|'; } > "$GIT_DIR/deleted"
  pick -vE "$caches" "$GIT_DIR/unlisted" > "$GIT_DIR/uncached"
  {
    pick -xFf "$GIT_DIR/written" "$GIT_DIR/unlisted"
    pick -Ef "$GIT_DIR/deleted" "$GIT_DIR/uncached"
    pick -vE "$output|$products" "$GIT_DIR/uncached" | sed -n 1,1000p | while IFS= read -r entry; do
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
      lines += "More files than these are not in the patch.\n";
      break;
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
