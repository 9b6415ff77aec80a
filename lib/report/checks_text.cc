#include "lib/report/checks_text.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "google/protobuf/reflection.h"
#include "lib/base/text.h"
#include "lib/task/checks.h"

namespace agentvault {
namespace {

bool IsFailure(v1::CheckStatus status) {
  return status == v1::CHECK_STATUS_FAILED ||
         status == v1::CHECK_STATUS_TIMED_OUT;
}

// With its leading space; or "".
std::string CountsInWords(const v1::TestCounts& tests) {
  std::vector<std::string> parts;
  for (const auto& [count, word] : {std::pair(tests.passed(), " passed"),
                                    std::pair(tests.failed(), " failed"),
                                    std::pair(tests.skipped(), " skipped")}) {
    if (count > 0) parts.push_back(absl::StrCat(count, word));
  }
  return parts.empty() ? "" : " (" + absl::StrJoin(parts, ", ") + ")";
}

TestList ListNamed(const v1::Check& check, const char* field,
                   const char* heading) {
  const auto names =
      v1::Check::GetReflection()->GetRepeatedFieldRef<std::string>(
          check, v1::Check::descriptor()->FindFieldByName(field));
  TestList list{heading, CountOf(check, field), {}};
  for (const std::string& name : names) list.names.push_back(name);
  list.count = std::max<uint64_t>(list.count, list.names.size());
  return list;
}

// Without those of which `told` says more. A list that was cut stays whole,
// since its remainder cannot be counted.
TestList OtherNewPasses(const v1::Check& check,
                        const std::vector<TestList>& told) {
  TestList list = ListNamed(check, "newly_passing", "Newly passing");
  if (list.count > list.names.size()) return list;
  list.count -= std::erase_if(list.names, [&told](const std::string& name) {
    return std::ranges::any_of(told, [&name](const TestList& other) {
      return std::ranges::count(other.names, name) > 0;
    });
  });
  return list;
}

std::string DescribeCheck(const v1::Check& check, Trees trees) {
  const v1::CheckStatus status =
      trees == Trees::kBase ? check.base() : check.patched();
  const char* mark = IsFailure(status) ? "✗" : "-";
  const bool is_doubtful =
      trees == Trees::kBaseAndPatch &&
      (check.is_flaky() || CountOf(check, "no_longer_run") > 0);
  if (status == v1::CHECK_STATUS_PASSED) mark = is_doubtful ? "?" : "✓";
  std::string text = absl::StrCat("  ", mark, " ", OneLine(check.name(), 64),
                                  ": ", DescribeRuns(check, trees), "\n");
  if (!check.command().empty())
    absl::StrAppend(&text, "      $ ", OneLine(check.command(), 500), "\n");
  for (const std::string& note : check.notes())
    absl::StrAppend(&text, "      ", OneLine(note, 1200), "\n");
  return text;
}

}  // namespace

std::string DescribeRun(v1::CheckStatus status, const v1::TestCounts& tests) {
  return InWords(status) + CountsInWords(tests);
}

std::string DescribeRuns(const v1::Check& check, Trees trees) {
  std::string text = absl::StrCat(InWords(check.base()), " on the base",
                                  CountsInWords(check.base_tests()));
  if (trees == Trees::kBase) return text;
  absl::StrAppend(&text, ", ", InWords(check.patched()), " with the patch",
                  CountsInWords(check.patched_tests()));
  if (check.is_flaky()) text += ", and is flaky";
  // Where the base fails too, only the tests' names tell anything.
  if (check.base() == v1::CHECK_STATUS_PASSED &&
      (check.without_fix() == v1::CHECK_STATUS_PASSED ||
       IsFailure(check.without_fix()))) {
    absl::StrAppend(&text, "; without the fix, the patch's tests ",
                    InWords(check.without_fix()));
  }
  return text;
}

std::vector<TestList> TestListsOf(const v1::Check& check, Trees trees) {
  std::vector<TestList> lists;
  if (trees == Trees::kBase) {
    lists = {ListNamed(check, "still_failing", "Failing"),
             ListNamed(check, "flaky", "Flaky")};
  } else {
    lists = {ListNamed(check, "newly_failing", "Newly failing"),
             ListNamed(check, "no_longer_run", "No longer run"),
             ListNamed(check, "flaky", "Flaky"),
             ListNamed(check, "still_failing", "Still failing"),
             ListNamed(check, "fixed", "Went from failed to passed"),
             ListNamed(check, "fail_without_fix",
                       "Passing, and failing without the fix"),
             ListNamed(check, "pass_without_fix",
                       "New, but passing without the fix too")};
    lists.push_back(OtherNewPasses(check, lists));
  }
  std::erase_if(lists, [](const TestList& list) { return list.count == 0; });
  return lists;
}

std::string DescribeChecks(const Checks& checks, Trees trees,
                           size_t most_names) {
  std::string text;
  for (const v1::Check& check : checks) text += DescribeCheck(check, trees);
  for (const v1::Check& check : checks) {
    for (const TestList& list : TestListsOf(check, trees)) {
      absl::StrAppend(
          &text, "  ", list.heading,
          checks.size() > 1 ? ", in " + OneLine(check.name(), 64) : "", " (",
          list.count, "):\n");
      const size_t shown = std::min(most_names, list.names.size());
      for (const std::string& name : list.names | std::views::take(shown))
        absl::StrAppend(&text, "      ", OneLine(name, 500), "\n");
      if (list.count > shown)
        absl::StrAppend(&text, "    and ", list.count - shown, " more\n");
    }
  }
  return text;
}

std::string DescribeProof(const v1::Task& task) {
  std::string text;
  if (task.has_proof()) text = OneLine(task.proof().summary(), 3000) + "\n\n";
  if (!task.setup_error().empty()) {
    absl::StrAppend(
        &text, "The set-up failed:\n  ",
        absl::StrReplaceAll(
            Printable(absl::StripAsciiWhitespace(task.setup_error())),
            {{"\n", "\n  "}}),
        "\n\n");
  }
  // A task that is at work has no proof yet, but may have results for a patch.
  const bool has_patch =
      task.has_proof() ||
      std::ranges::any_of(task.checks(), &v1::Check::patched_step);
  if (!task.checks().empty() &&
      (has_patch ||
       std::ranges::any_of(task.checks(), &v1::Check::base_step))) {
    absl::StrAppend(
        &text, "Checks:\n",
        DescribeChecks(task.checks(),
                       has_patch ? Trees::kBaseAndPatch : Trees::kBase),
        "\n");
  }
  return text;
}

std::string ProofMark(const v1::Task& task) {
  if (!task.has_proof()) return "";
  if (task.proof().proved()) return "proved";
  if (task.checks().empty() && task.setup_error().empty()) return "no checks";
  return std::ranges::any_of(task.checks(), IsFailure, &v1::Check::patched)
             ? "checks fail"
             : "not proved";
}

bool Regresses(const v1::Check& check) {
  return check.patched() != v1::CHECK_STATUS_PASSED &&
         (check.base() == v1::CHECK_STATUS_PASSED ||
          CountOf(check, "newly_failing") > 0);
}

}  // namespace agentvault
