#include "cli/repo/repo_text.h"

#include <algorithm>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/task_text.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/report/checks_text.h"

namespace agentvault::cli {
namespace {

constexpr size_t kLongLineBytes = 2000;
constexpr size_t kLogLines = 25;
constexpr int kBlocksShown = 10;

using Lines = std::vector<std::string>;

template <typename List>
std::string Section(absl::string_view heading, const List& lines) {
  if (lines.empty()) return "";
  std::string text = absl::StrCat("\n", heading, ":\n");
  for (const std::string& line : lines)
    absl::StrAppend(&text, "  ", OneLine(line, kLongLineBytes), "\n");
  return text;
}

std::string Bracketed(const std::string& text) {
  return text.empty() ? "" : " (" + text + ")";
}

template <typename Sources>
Lines SourceLines(const Sources& sources) {
  Lines lines;
  for (const v1::PackageSource& source : sources) {
    lines.push_back(absl::StrCat(
        source.kind(), ": ", source.url(),
        Bracketed(source.origin().empty() ? "" : "from " + source.origin())));
    for (const std::string& url : source.file_urls())
      lines.push_back("  with its files below " + url);
    if (!source.addresses().empty()) {
      lines.push_back(absl::StrCat("  at the private address",
                                   source.addresses_size() > 1 ? "es " : " ",
                                   absl::StrJoin(source.addresses(), ", ")));
    }
  }
  return lines;
}

Lines SettingLines(const v1::RepoSettings& settings) {
  Lines lines;
  const auto add = [&lines](const char* flag, const std::string& value) {
    if (!value.empty()) lines.push_back(ShellJoin({flag, value}));
  };
  add("--setup", settings.setup());
  add("--test", settings.test());
  for (const v1::CheckCommand& check : settings.checks())
    add("--check", check.name() + "=" + check.command());
  for (const std::string& spec : settings.packages()) add("--package", spec);
  return lines;
}

std::string LogEnd(const v1::Task& task, absl::string_view heading) {
  const Lines lines = absl::StrSplit(task.stderr(), absl::ByAnyChar("\r\n"),
                                     absl::SkipWhitespace());
  return Section(heading,
                 std::span(lines).last(std::min(lines.size(), kLogLines)));
}

std::string BlocksOf(const v1::Task& task) {
  if (task.blocks().empty()) return "";
  std::string text = "\nBlocked:\n";
  std::vector<std::string> shown;
  for (const v1::Block& block : task.blocks()) {
    // A failed check runs twice, and one refused place has many files.
    const std::string key = block.remedy().empty()
                                ? block.action() + block.target()
                                : block.remedy();
    if (std::ranges::count(shown, key) > 0) continue;
    shown.push_back(key);
    if (std::ssize(shown) <= kBlocksShown) {
      absl::StrAppend(&text, "  ", DescribeBlock(block), DescribeRemedy(block),
                      "\n");
    }
  }
  if (std::ssize(shown) > kBlocksShown)
    absl::StrAppend(&text, "  and ", shown.size() - kBlocksShown, " more\n");
  return text;
}

bool HasStatus(const v1::Task& task, v1::CheckStatus status) {
  return std::ranges::count(task.checks(), status, &v1::Check::base) ==
         task.checks_size();
}

std::string BaseVerdict(const v1::Task& task) {
  if (task.checks().empty()) {
    return "It has no check, so no patch can be proved. Name one with --test "
           "COMMAND.";
  }
  if (HasStatus(task, v1::CHECK_STATUS_PASSED))
    return "Every check passes on the base.";
  Lines names;
  for (const v1::Check& check : task.checks()) {
    if (check.base() != v1::CHECK_STATUS_PASSED)
      names.push_back(OneLine(check.name()));
  }
  return absl::StrCat(
      names.size() == 1 ? "This check does" : "These checks do",
      " not pass on the base: ", absl::StrJoin(names, ", "),
      ". Each patch is compared with that.\nTo change a check, add the "
      "repository again with --test, --check, --setup or --package.");
}

}  // namespace

std::string DescribePlan(const v1::Task& inspection,
                         const v1::RepoSettings& settings,
                         const ChosenSources& chosen) {
  const v1::SetupPlan& plan = inspection.setup();
  Lines projects;
  for (const v1::SetupPlan::Project& project : plan.projects()) {
    projects.push_back(absl::StrCat(
        project.ecosystem(), Bracketed(project.manager()),
        project.folder() == "." ? "" : " in " + project.folder(), ": ",
        project.dependencies().empty() ? absl::StrJoin(project.files(), ", ")
                                       : project.dependencies()));
  }
  Lines checks;
  for (const v1::CheckCommand& check : plan.checks()) {
    checks.push_back(absl::StrCat(check.name(), ": ", check.command(),
                                  Bracketed(check.origin())));
  }
  if (checks.empty())
    checks.emplace_back("None was found. Name one with --test COMMAND.");
  return absl::StrCat(
      "Repository ", OneLine(inspection.destination().repo(), kLongLineBytes),
      ", at ", OneLine(inspection.commit().substr(0, 12)), "\n",
      Section("Toolchains", plan.toolchains()),
      Section("Dependencies", projects), Section("Checks", checks),
      Section("Flags", SettingLines(settings)), Section("Notes", plan.notes()),
      DescribeSources(chosen));
}

std::string DescribeSources(const ChosenSources& chosen) {
  return absl::StrCat(
      chosen.sources.empty()
          ? "\nIt will fetch nothing.\n"
          : Section("Its fetches, now and for later tasks, may download from",
                    SourceLines(chosen.sources)),
      Section("Warnings", chosen.warnings), "\n");
}

std::string WhySetupFailed(const v1::Task& task) {
  if (!task.setup_error().empty()) return task.setup_error();
  if (task.state() != v1::TASK_STATE_DONE) {
    return absl::StrCat("The task ended as ", NameOf(task.state()),
                        task.error().empty() ? "." : ": ", task.error());
  }
  if (!task.has_setup()) return "Its steps were interrupted too often.";
  if (task.checks().empty() || !HasStatus(task, v1::CHECK_STATUS_NOT_RUN))
    return "";
  return "No check could be run. " + absl::StrJoin(task.checks(0).notes(), " ");
}

std::string DescribeFailedSetup(const v1::Task& task) {
  const std::string why = WhySetupFailed(task);
  // A cause often quotes the log's end itself.
  const std::string log(absl::StripAsciiWhitespace(task.stderr()));
  const bool is_quoted = log.size() < 200 && absl::StrContains(why, log);
  return absl::StrCat(
      is_quoted ? "" : LogEnd(task, "The end of the log"), BlocksOf(task),
      Section("The set-up failed", Lines(absl::StrSplit(why, '\n'))),
      "\nThe whole log: agent-vault log ", task.task_id().substr(0, 8), "\n");
}

std::string DescribeFinishedSetup(const v1::Task& task) {
  // With no test's name, only the log says why a check failed.
  const auto failed =
      std::ranges::find_if(task.checks(), [](const auto& check) {
        return check.base() != v1::CHECK_STATUS_PASSED;
      });
  const bool needs_log =
      failed != task.checks().end() && failed->base_tests().failed() == 0;
  const std::string repo =
      OneLine(ShellJoin({task.destination().repo()}), kLongLineBytes);
  return absl::StrCat(
      task.checks().empty() ? "" : "\nChecks on the base:\n",
      DescribeChecks(task.checks(), Trees::kBase),
      needs_log
          ? LogEnd(task, "The end of the output of " + OneLine(failed->name()))
          : "",
      BlocksOf(task), "\nAdded ", repo, ". ", BaseVerdict(task),
      "\n\nNext, give the agent work:\n  agent-vault submit '",
      failed == task.checks().end() ? "DESCRIBE A BUG"
                                    : "fix the failing tests",
      "' --chore fix --repo ", repo,
      " --wait\n"
      "The other chores work too. `audit` needs `agent-vault osv load` "
      "first.\n");
}

std::string DescribeRepos(const std::vector<ListedRepo>& repos) {
  if (repos.empty())
    return "No repository is added. Run `agent-vault repo add PATH_OR_URL`.\n";
  std::string text;
  for (const ListedRepo& repo : repos) {
    absl::StrAppend(&text, OneLine(repo.repo(), kLongLineBytes),
                    "\n  added by ", OneLine(repo.added_by()), " on ",
                    OneLine(repo.add_time().substr(0, 10)), "\n");
    for (const Lines& lines :
         {SourceLines(repo.sources()), SettingLines(repo.settings())}) {
      for (const std::string& line : lines)
        absl::StrAppend(&text, "  ", OneLine(line, kLongLineBytes), "\n");
    }
  }
  return text;
}

}  // namespace agentvault::cli
