#include "lib/task/checks.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "absl/strings/ascii.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/task/jobs.h"

namespace agentvault {
namespace {

using v1::Job;

constexpr int kMaxListedTests = 200;

enum class TestState : uint8_t { kAbsent, kSkipped, kPassed, kFailed, kFlaky };

// A failure that belongs to no one test, such as a file that does not compile,
// is named "PREFIX* (why)". It stands for the tests whose names start so.
std::optional<std::string> GroupPrefix(const std::string& name) {
  const size_t star = name.find("* (");
  if (star == std::string::npos || !name.ends_with(')')) return std::nullopt;
  std::string prefix = name.substr(0, star);
  if (prefix.empty() || prefix.ends_with("::") || prefix.ends_with('.') ||
      prefix.ends_with("> ")) {
    return prefix;
  }
  return std::nullopt;
}

// All the runs of one check on one tree.
struct TreeOutcome {
  TestState StateOf(const std::string& test) const {
    const auto found = tests.find(test);
    return found == tests.end() ? TestState::kAbsent : found->second;
  }
  // The same, but a test that could not start has failed.
  TestState FateOf(const std::string& test) const {
    const TestState state = StateOf(test);
    for (size_t size = 1; state == TestState::kAbsent &&
                          !failed_groups.empty() && size < test.size();
         ++size) {
      if (failed_groups.contains(test.substr(0, size)))
        return TestState::kFailed;
    }
    return state;
  }
  bool RunsGroup(const std::string& name) const {
    const std::optional<std::string> prefix = GroupPrefix(name);
    if (!prefix) return false;
    for (auto test = tests.lower_bound(*prefix);
         test != tests.end() && test->first.starts_with(*prefix); ++test) {
      if (test->second >= TestState::kPassed) return true;
    }
    return false;
  }
  uint64_t ran() const { return counts.passed() + counts.failed(); }

  v1::CheckStatus status = v1::CHECK_STATUS_NOT_RUN;
  bool is_flaky = false;
  // False if a run's report is missing, so that `tests` is not the whole.
  bool has_names = false;
  std::map<std::string, TestState> tests;
  std::set<std::string> failed_groups;
  v1::TestCounts counts;
  std::string note;
  std::string tree;
  std::string environment;
  uint32_t step = 0;
};

void AddTests(const v1::TestReport& report, TreeOutcome& outcome) {
  // Two tests of one name count as one, which fails if either does.
  std::map<std::string, TestState> run;
  for (const std::string& name : report.skipped())
    run[name] = TestState::kSkipped;
  for (const std::string& name : report.passed())
    run[name] = TestState::kPassed;
  for (const std::string& name : report.failed()) {
    run[name] = TestState::kFailed;
    if (const auto prefix = GroupPrefix(name))
      outcome.failed_groups.insert(*prefix);
  }
  for (const auto& [name, state] : run) {
    TestState& known = outcome.tests[name];
    const bool disagree = known >= TestState::kPassed &&
                          state >= TestState::kPassed && known != state;
    known = disagree ? TestState::kFlaky : std::max(known, state);
  }
}

class CheckReader {
 public:
  CheckReader(const Trail& trail, const BlobSource& blobs, bool reads_tests)
      : trail_(trail), jobs_(trail), blobs_(blobs), reads_tests_(reads_tests) {}

  absl::StatusOr<v1::CheckResults> Read() {
    v1::CheckResults results;
    for (const Job::Tree tree :
         {Job::TREE_PATCHED, Job::TREE_BASE, Job::TREE_AGENT}) {
      if (const StepRecords* failed = jobs_.FailedSetup(tree)) {
        ASSIGN_OR_RETURN(*results.mutable_setup_error(), WhyFailed(*failed));
      }
    }
    if (const StepRecords* plan = jobs_.Plan(Job::TREE_PATCHED)) {
      results.set_dependencies_refused(
          plan->job_result().dependencies_refused());
    }
    if (const StepRecords* prepared = jobs_.Preparation();
        results.setup_error().empty() && prepared != nullptr &&
        !prepared->succeeded()) {
      ASSIGN_OR_RETURN(*results.mutable_setup_error(), WhyFailed(*prepared));
    }
    const StepRecords* step = jobs_.Plan(Job::TREE_BASE);
    if (step == nullptr || trail_.submission().source().setup().checks() ==
                               v1::Setup::CHECKS_UNSPECIFIED) {
      return results;
    }
    ASSIGN_OR_RETURN(const auto plan,
                     Parse<v1::SetupPlan>(step->job_result().report()));
    for (const auto& planned : step->job_result().checks()) {
      const int index = results.checks_size();
      v1::Check& check = *results.add_checks();
      check.set_name(planned.name());
      if (plan && index < plan->checks_size())
        check.set_command(plan->checks(index).command());
      RETURN_IF_ERROR(Fill(index + 1, check));
    }
    return results;
  }

 private:
  template <typename Message>
  absl::StatusOr<std::optional<Message>> Parse(const v1::BlobRef& blob) const {
    if (blob.size() == 0) return std::nullopt;
    ASSIGN_OR_RETURN(const std::optional<std::string> text, blobs_(blob));
    if (!text) return std::nullopt;
    ASSIGN_OR_RETURN(Message message, ParseJsonAs<Message>(*text));
    return message;
  }

  // A job's log is on standard error, and the cause of its failure on standard
  // output.
  absl::StatusOr<std::string> WhyFailed(const StepRecords& step) const {
    const v1::StepResult& result = step.result->commit.step_result();
    std::string cause;
    for (const v1::BlobRef* blob : {&result.error(), &result.stdout().kept()}) {
      if (blob->size() == 0) continue;
      ASSIGN_OR_RETURN(const std::optional<std::string> text, blobs_(*blob));
      cause += text.value_or("");
    }
    if (cause.empty()) cause = WhyItEnded(step);
    return absl::StrCat(
        "Step ", step.number(), " could not ", JobTitle(trail_, step), ": ",
        Printable(absl::StripAsciiWhitespace(cause).substr(0, 4000)));
  }

  static std::string WhyItEnded(const StepRecords& step) {
    const v1::StepStart& start = step.start->commit.step_start();
    const auto limit = [&start](const std::string& what, const char* setting) {
      return absl::StrCat("it ", what, "; raise ", setting, " under [profiles.",
                          OneLine(start.profile()), "] in policy.toml");
    };
    switch (step.outcome()) {
      case v1::OUTCOME_TIMED_OUT:
        return limit(absl::StrCat("took more than ",
                                  start.limits().timeout_ms() / 1000, " s"),
                     "timeout_seconds");
      case v1::OUTCOME_OUT_OF_MEMORY:
        return limit(absl::StrCat("needed more than ",
                                  start.limits().memory_mib(), " MiB"),
                     "memory_mib");
      default:
        return absl::StrCat("see its output (", NameOf(step.outcome()), ")");
    }
  }

  absl::StatusOr<TreeOutcome> ReadRuns(Job::Tree tree, uint32_t check) const {
    TreeOutcome outcome;
    const std::vector<const StepRecords*> runs = jobs_.Runs(tree, check);
    outcome.has_names = !runs.empty();
    for (const StepRecords* run : runs) {
      const v1::JobResult& result = run->job_result();
      const v1::CheckStatus status =
          result.status() == v1::CHECK_STATUS_UNSPECIFIED
              ? v1::CHECK_STATUS_NOT_RUN
              : result.status();
      outcome.is_flaky |= run != runs.front() && status != outcome.status;
      outcome.status = status;
      outcome.counts = result.tests();
      outcome.tree = result.tree();
      outcome.environment = run->start->commit.step_start().environment();
      outcome.step = run->number();
      outcome.note = run->outcome() == v1::OUTCOME_EXITED ||
                             run->outcome() == v1::OUTCOME_SIGNALED
                         ? ""
                         : WhyItEnded(*run);
      std::optional<v1::TestReport> report;
      if (reads_tests_ || status == v1::CHECK_STATUS_NOT_RUN) {
        ASSIGN_OR_RETURN(report, Parse<v1::TestReport>(result.report()));
      }
      outcome.has_names &= report.has_value();
      if (!report) continue;
      AddTests(*report, outcome);
      if (!report->not_run().empty())
        outcome.note = OneLine(report->not_run(), 1000);
    }
    return outcome;
  }

  absl::Status Fill(uint32_t number, v1::Check& check) const {
    ASSIGN_OR_RETURN(const TreeOutcome base, ReadRuns(Job::TREE_BASE, number));
    ASSIGN_OR_RETURN(const TreeOutcome patched,
                     ReadRuns(Job::TREE_PATCHED, number));
    ASSIGN_OR_RETURN(const TreeOutcome unfixed,
                     ReadRuns(Job::TREE_WITHOUT_FIX, number));
    check.set_base(base.status);
    check.set_patched(patched.status);
    check.set_without_fix(unfixed.status);
    check.set_is_flaky(patched.is_flaky);
    check.set_tree(patched.tree);
    check.set_environment(patched.environment);
    check.set_base_step(base.step);
    check.set_patched_step(patched.step);
    *check.mutable_base_tests() = base.counts;
    *check.mutable_patched_tests() = patched.counts;
    if (!base.note.empty()) check.add_notes("On the base: " + base.note);
    if (base.is_flaky)
      check.add_notes("On the base, two runs ended differently.");
    if (!patched.note.empty() && patched.note != base.note)
      check.add_notes("With the patch: " + patched.note);
    CompareTests(base, patched, unfixed, check);
    if (patched.status == v1::CHECK_STATUS_PASSED)
      DistrustExitCode(base, patched, check);
    return absl::OkStatus();
  }

  // A patch can make any command exit with 0.
  static void DistrustExitCode(const TreeOutcome& base,
                               const TreeOutcome& patched, v1::Check& check) {
    // Some suites print failures on purpose, as a test framework's own do.
    const uint64_t tolerated =
        base.status == v1::CHECK_STATUS_PASSED ? base.counts.failed() : 0;
    if (patched.counts.failed() > tolerated ||
        CountOf(check, "newly_failing") > 0) {
      check.set_patched(v1::CHECK_STATUS_FAILED);
      check.add_notes(absl::StrCat("With the patch it exits with 0, though ",
                                   Plural(patched.counts.failed(), "test"),
                                   " failed."));
    } else if (base.ran() > 0 && patched.ran() == 0) {
      check.set_patched(v1::CHECK_STATUS_NOT_RUN);
      check.add_notes(absl::StrCat(
          "With the patch it exits with 0, but runs no test. The base runs ",
          base.ran(), "."));
    }
  }

  static void CompareTests(const TreeOutcome& base, const TreeOutcome& patched,
                           const TreeOutcome& unfixed, v1::Check& check) {
    using enum TestState;
    const auto add = [&check](const char* list, const std::string& test) {
      if (++(*check.mutable_counts())[list] > kMaxListedTests) return;
      v1::Check::GetReflection()->AddString(
          &check, v1::Check::descriptor()->FindFieldByName(list),
          OneLine(test, 500));
    };
    std::set<std::string> tests;
    for (const TreeOutcome* outcome : {&base, &patched}) {
      for (const auto& [name, state] : outcome->tests) tests.insert(name);
    }
    // Without the base's list, no test is known to be new.
    const bool knows_base =
        base.has_names && base.status != v1::CHECK_STATUS_NOT_RUN;
    for (const std::string& test : tests) {
      const TestState before = base.FateOf(test);
      const TestState after = patched.FateOf(test);
      const TestState without =
          before == kAbsent ? unfixed.FateOf(test) : unfixed.StateOf(test);
      if (before == kFlaky || after == kFlaky || without == kFlaky) {
        add("flaky", test);
      } else if (after == kFailed) {
        add(before == kFailed ? "still_failing" : "newly_failing", test);
      } else if (after == kPassed) {
        if (before != kPassed && knows_base) add("newly_passing", test);
        if (before == kFailed) add("fixed", test);
        if (without == kFailed && before != kFailed)
          add("fail_without_fix", test);
        if (without == kPassed && before == kAbsent && knows_base)
          add("pass_without_fix", test);
      } else if (patched.step == 0) {
        if (before == kFailed) add("still_failing", test);
      } else if (before >= kPassed && patched.has_names &&
                 patched.status != v1::CHECK_STATUS_NOT_RUN &&
                 !patched.RunsGroup(test)) {
        add("no_longer_run", test);
      }
    }
  }

  const Trail& trail_;
  const Jobs jobs_;
  const BlobSource& blobs_;
  const bool reads_tests_;
};

BlobSource BlobsIn(TaskReader& task) {
  return [&task](const v1::BlobRef& blob) { return task.BlobIfKept(blob); };
}

}  // namespace

absl::StatusOr<v1::CheckResults> ReadChecks(const Trail& trail,
                                            const BlobSource& blobs) {
  return CheckReader(trail, blobs, /*reads_tests=*/true).Read();
}

absl::StatusOr<v1::CheckResults> ReadChecks(TaskReader& task) {
  return ReadChecks(task.trail(), BlobsIn(task));
}

absl::StatusOr<v1::CheckResults> ReadRecordedChecks(TaskReader& task) {
  if (const Record* proposal = task.trail().proposal();
      proposal != nullptr && proposal->commit.proposal().has_checks()) {
    ASSIGN_OR_RETURN(const std::optional<std::string> text,
                     task.BlobIfKept(proposal->commit.proposal().checks()));
    if (text) return ParseJsonAs<v1::CheckResults>(*text);
  }
  return CheckReader(task.trail(), BlobsIn(task), /*reads_tests=*/false).Read();
}

uint64_t CountOf(const v1::Check& check, const std::string& list) {
  const auto found = check.counts().find(list);
  return found == check.counts().end() ? 0 : found->second;
}

std::string InWords(v1::CheckStatus status) {
  switch (status) {
    case v1::CHECK_STATUS_PASSED:
      return "passed";
    case v1::CHECK_STATUS_FAILED:
      return "failed";
    case v1::CHECK_STATUS_TIMED_OUT:
      return "timed out";
    default:
      return "did not run";
  }
}

}  // namespace agentvault
