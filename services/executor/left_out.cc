#include "services/executor/left_out.h"

#include <set>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/base/json.h"
#include "lib/base/regex.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "re2/re2.h"

namespace agentvault::executor {
namespace {

constexpr size_t kMaxNames = 500;
// The script lists one more.
constexpr size_t kMaxFiles = 100;

}  // namespace

// Each line is a letter for its kind, a slash and a path, and the listing is
// between two NULs. A file in build output counts only under a name that the
// agent gave, or that a deleted file had. A user's image may have only
// BusyBox's tools.
const char* const kListLeftOut = R"sh(
cd /repo
base=$1
shift
lines() { tr '\n\0' '?\n'; }
caches='/(__pycache__|node_modules|\.?venv|\.(git|tox|nox|eggs|gradle|npm|yarn|hypothesis)|\.[a-z_-]*cache|[^/]*\.egg-info)/'
output='^i.*/(_?build|dist|out|target|obj|bin|coverage|htmlcov|\.next|\.nyc_output|CMakeFiles|cmake-build-[a-z]*)/'
products='/(\.coverage[^/]*|\.[a-z]*cache|\.DS_Store|coverage\.xml)$|\.(py[cod]|[oad]|so|obj|class|rlib|log|gcda|gcno|tsbuildinfo|tmp)$'
{
  git ls-files -zoi --exclude-standard | lines | sed 's|^|i/|'
  git ls-files -zs | lines | grep '^160000 ' | cut -f 2- | while IFS= read -r folder; do
    find "./$folder" -name .git -prune -o ! -type d -print0 2> /dev/null | lines | sed 's|^\.|s|'
  done
} | grep -avE "$caches" > "$GIT_DIR/unlisted" || true
printf '\0' >&2
if [ -s "$GIT_DIR/unlisted" ]; then
  { printf '%s\n' "$@"; git diff-index --cached --name-only -z --diff-filter=D "$base" | lines; } |
    sed '/^$/d; s|.*/||; s/[][\.*^$+?(){}|]/\\&/g; s|.*|/&$|' > "$GIT_DIR/names"
  {
    if [ -s "$GIT_DIR/names" ]; then grep -aEf "$GIT_DIR/names" "$GIT_DIR/unlisted" || true; fi
    grep -avE "$output|$products" "$GIT_DIR/unlisted" || true
  } | sort -u | sed -n 1,101p >&2
fi
printf '\0' >&2
set -- "$base")sh";

absl::StatusOr<std::vector<std::string>> NamesWritten(TaskReader& task) {
  static const LazyRE2 kMove = {R"(\bmv\s+([^;&|\n]+))"};
  const Trail& trail = task.trail();
  std::set<std::string> names;
  const auto add = [&names](absl::string_view path) {
    const std::string name = Path(std::string(path)).filename();
    if (!name.empty() && name.size() < 256 && name == OneLine(name) &&
        names.size() < kMaxNames)
      names.insert(name);
  };
  for (const StepRecords& step :
       std::span(trail.steps()).subspan(trail.first_live_step())) {
    const v1::ToolCall& call = step.cause->commit.move().call();
    if (call.tool() != "edit_file" && call.tool() != "run_command") continue;
    ASSIGN_OR_RETURN(const std::string text, task.Blob(call.arguments()));
    const Json arguments = ParseJson(text).value_or(Json());
    add(TextOf(arguments, "path"));
    const std::string command = TextOf(arguments, "command");
    for (const absl::string_view operands : FindAll(*kMove, command)) {
      for (const absl::string_view word :
           absl::StrSplit(operands, absl::ByAnyChar(" \t'\"")))
        add(word);
    }
  }
  return std::vector<std::string>(names.begin(), names.end());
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
