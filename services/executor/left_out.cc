#include "services/executor/left_out.h"

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/embedded.h"
#include "lib/base/json.h"
#include "lib/base/regex.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/ecosystems.h"
#include "lib/task/proposal.h"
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

// For a letter of left_out.sh or make_patch.sh.
bool IsBuildOutput(char letter) { return letter == 'b' || letter == 't'; }

const char* WhyLeftOut(char letter) {
  switch (letter) {
    case 'i':
      return "Git ignores it";
    case 'f':
      return "it is a pipe or a socket";
    case 'l':
      return "the patch would pass its size limit";
    case 'n':
      return "Git refuses its name";
    case 'u':
      return "it cannot be read";
    default:
      return "it is in a submodule or another repository";
  }
}

}  // namespace

std::string MakePatchScript(absl::string_view add_all,
                            absl::string_view report) {
  const auto define = [](const char* name, const auto& patterns) {
    return absl::StrCat("\n", name, "=", ShellJoin({Alternatives(patterns)}));
  };
  const Ecosystem& all = AllEcosystems();
  return absl::StrCat(define("installed_folders", all.installed_folders()),
                      define("cache_folders", all.cache_folders()),
                      define("output_folders", all.output_folders()),
                      define("output_files", all.output_files()), "\n",
                      EmbeddedFiles().at("sandbox/build_output.sh"),
                      "add_all() {", add_all, "\n}\nreport() {", report,
                      "\n}\n", EmbeddedFiles().at("sandbox/make_patch.sh"));
}

std::string PatchLimitVariable(const warden::Setup& setup) {
  return absl::StrCat("AGENT_VAULT_PATCH_BYTES=",
                      setup.output_head_bytes() + setup.output_tail_bytes());
}

std::string ListLeftOutScript() {
  return "\n" + EmbeddedFiles().at("sandbox/left_out.sh");
}

absl::StatusOr<std::vector<std::string>> PathsWritten(TaskReader& task) {
  const Trail& trail = task.trail();
  std::set<std::string> all;
  std::vector<v1::BlobRef> blobs;
  for (const StepRecords& step : trail.live_steps()) {
    blobs.push_back(step.cause->commit.move().call().arguments());
  }
  task.ReadAhead(blobs);
  for (const StepRecords& step : trail.live_steps()) {
    const v1::ToolCall& call = step.cause->commit.move().call();
    if (call.tool() != "edit_file" && call.tool() != "write_file" &&
        call.tool() != "run_command") {
      continue;
    }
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
    // Any other line is a warning of one of the script's programs.
    if (absl::ClippedSubstr(entry, 1, 1) != "/") continue;
    if (++count > kMaxFiles) {
      absl::StrAppend(&lines, IsBuildOutput(entry[0]) ? kNoGapMark : "",
                      "More files than these are not in the patch.\n");
      break;
    }
    if (IsBuildOutput(entry[0])) {
      absl::StrAppend(&lines, kNoGapMark,
                      OneLine(absl::ClippedSubstr(entry, 2)),
                      " is not in the patch: ",
                      entry[0] == 't' ? "Git ignores it, and " : "",
                      "it looks like a build's output.\n");
      continue;
    }
    absl::StrAppend(&lines, OneLine(absl::ClippedSubstr(entry, 2)),
                    " is not in the patch, since ", WhyLeftOut(entry[0]),
                    ".\n");
  }
  return lines;
}

}  // namespace agentvault::executor
