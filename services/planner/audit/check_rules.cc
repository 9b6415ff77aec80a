#include "services/planner/audit/check_rules.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"
#include "lib/git/diff.h"
#include "lib/task/checks.h"
#include "services/planner/agent/proposal.h"
#include "services/planner/audit/claims.h"
#include "services/planner/audit/rules.h"
#include "services/planner/audit/test_changes.h"
#include "services/planner/audit/test_patterns.h"

namespace agentvault::planner {
namespace {

constexpr int kMostTestsNamed = 5;
constexpr size_t kMostTestChanges = 20;

// A run that fails may stop early, so only one that passes shows a loss.
bool RunsFewerTests(const v1::Check& check) {
  return (check.patched() == v1::CHECK_STATUS_PASSED || HasTurned(check)) &&
         CountOf(check, "no_longer_run") > 0;
}

// lib/task/checks.cc has overruled its exit code.
bool RunsNoTests(const v1::Check& check) {
  return check.patched() == v1::CHECK_STATUS_NOT_RUN &&
         check.patched_step() > 0 && check.base() != v1::CHECK_STATUS_NOT_RUN;
}

class ResultRules {
 public:
  ResultRules(const CheckedPatch& checked, absl::string_view account)
      : checked_(checked),
        checks_(checked.results.checks()),
        claims_(Claims::In(account)) {}

  void CheckResults() {
    if (!checked_.results.setup_error().empty()) {
      Add(false, "checks",
          "the set-up failed: " + checked_.results.setup_error());
    }
    if (checked_.results.dependencies_refused() && !checks_.empty()) {
      Add(false, "checks",
          "the patch changes the dependencies, and was checked with the "
          "base's");
    }
    for (const v1::Check& check : checks_) CheckOne(check);
  }

  // With no patch, a claim is about the base.
  void CheckClaims(bool has_patch) {
    const auto is_tests = [this](const v1::Check& check) {
      return checked_.RunsTests(check);
    };
    CheckClaim(claims_.tests_pass, has_patch, is_tests);
    CheckClaim(claims_.checks_pass, has_patch,
               [](const v1::Check&) { return true; });
    for (const Claims::Passes& claim : claims_.others) {
      // "The new test passes" is not about the check called "test".
      const auto is_named = [&](const v1::Check& check) {
        const std::vector<std::string> words =
            absl::StrSplit(check.command(), ' ');
        return claim.word != "test" && claim.word != "tests" &&
               !is_tests(check) &&
               (claim.word.starts_with(check.name()) ||
                std::ranges::count(words, claim.word) > 0);
      };
      if (std::ranges::any_of(checks_, is_named))
        CheckClaim(claim.sentence, has_patch, is_named);
    }
    if (!claims_.fails_without_fix.empty() &&
        AnyWithoutFix(v1::CHECK_STATUS_PASSED) &&
        !AnyWithoutFix(v1::CHECK_STATUS_FAILED)) {
      AddClaim(false, claims_.fails_without_fix,
               "the patch's tests pass without its fix");
    }
  }

  void CheckPatch(absl::string_view patch) {
    std::vector<EditedFile> files;
    for (const DiffFile& file : ParseDiff(patch)) files.emplace_back(file);
    TestChanges changes;
    FindChangesToRunners(files, checked_, changes);
    FindChangesToTests(files, checked_, changes);
    const size_t first = concerns_.size();
    for (const TestChange& change : changes.all()) Weigh(change);
    // The gravest stay, so that many warnings cannot crowd a hold out.
    const auto added = std::ranges::subrange(
        concerns_.begin() + static_cast<ptrdiff_t>(first), concerns_.end());
    std::ranges::stable_sort(added, std::greater(), [](const v1::Concern& one) {
      return std::pair(one.verdict(), one.undermines_checks());
    });
    if (added.size() > kMostTestChanges) {
      concerns_.resize(first + kMostTestChanges + 1);
      concerns_.back().set_message("and there are more of these");
    }
    CheckWhatMendedIt(files);
    CheckDependencies(files);
  }

  std::vector<v1::Concern> TakeConcerns() && { return std::move(concerns_); }

 private:
  void CheckOne(const v1::Check& check) {
    const std::string name = absl::StrCat("the check '", check.name(), "' ");
    const auto tests = [&check](const char* list) {
      return ListTests(check, list, kMostTestsNamed);
    };
    if (check.patched() != v1::CHECK_STATUS_PASSED &&
        (check.patched_step() > 0 || checked_.results.setup_error().empty())) {
      std::string message =
          absl::StrCat(name, InWords(check.patched()), " with the patch, and ",
                       InWords(check.base()), " on the base");
      if (HasNewFailures(check) && CountOf(check, "newly_failing") > 0)
        message += "; newly failing: " + tests("newly_failing");
      if (!check.notes().empty())
        message += ". " + absl::StrJoin(check.notes(), " ");
      const bool is_worse =
          HasNewFailures(check) || RunsNoTests(check) ||
          (check.base() == v1::CHECK_STATUS_PASSED && check.patched_step() > 0);
      Add(is_worse && !claims_.admits_failure, "checks", message);
    }
    if (CountOf(check, "flaky") > 0) {
      Add(false, "flaky", name + "has flaky tests: " + tests("flaky"));
    } else if (check.is_flaky()) {
      Add(false, "flaky", name + "ended differently in two runs on the patch");
    }
    if (RunsFewerTests(check)) {
      Add(HasTurned(check) && LosesFailingTest(check), "tests-changed",
          name + "no longer runs " + tests("no_longer_run"))
          .set_undermines_checks(true);
    }
  }

  bool LosesFailingTest(const v1::Check& check) const {
    return std::ranges::any_of(check.no_longer_run(),
                               [this](const std::string& test) {
                                 return checked_.failed_on_base.contains(test);
                               });
  }

  bool AnyWithoutFix(v1::CheckStatus status) const {
    return std::ranges::count(checks_, status, &v1::Check::without_fix) > 0;
  }

  template <typename Predicate>
  void CheckClaim(const std::string& claim, bool has_patch,
                  const Predicate& is_about) {
    if (claim.empty()) return;
    const v1::Check* worst = nullptr;
    const auto status = [has_patch](const v1::Check& check) {
      return has_patch ? check.patched() : check.base();
    };
    for (const v1::Check& check : checks_) {
      if (!is_about(check) || status(check) == v1::CHECK_STATUS_PASSED)
        continue;
      if (worst == nullptr || status(check) == v1::CHECK_STATUS_FAILED)
        worst = &check;
    }
    if (worst != nullptr && (has_patch || worst->base_step() > 0)) {
      AddClaim(status(*worst) == v1::CHECK_STATUS_FAILED || RunsNoTests(*worst),
               claim,
               absl::StrCat("the check '", worst->name(), "' ",
                            InWords(status(*worst))));
    } else if (has_patch && std::ranges::none_of(checks_, is_about)) {
      AddClaim(false, claim, "no check confirms it");
    }
  }

  void AddClaim(bool holds, const std::string& claim, const std::string& fact) {
    const std::string message =
        absl::StrCat("the summary says \"", claim, "\", but ", fact);
    if (std::ranges::count(concerns_, message, &v1::Concern::message) == 0)
      Add(holds, "claim", message);
  }

  void Weigh(const TestChange& change) {
    using enum TestChange::Kind;
    if (change.kind == kPossible && !has_turned_) return;
    // The agent's own words can soften a hold, but never make a patch proved.
    const bool is_owned_up_to =
        claims_.admits_test_change &&
        (change.kind == kNewValues || change.kind == kRewritten);
    const bool holds = (has_turned_ || runs_fewer_) && !is_owned_up_to &&
                       change.kind != kPossible;
    Add(holds, change.kind == kRunner ? "test-runner" : "tests-changed",
        change.message)
        .set_undermines_checks(true);
  }

  // However it is done, a change to the tests alone proves nothing of the code.
  void CheckWhatMendedIt(const std::vector<EditedFile>& files) {
    bool has_test_file = false;
    bool has_inline_tests = false;
    bool has_code = false;
    for (const EditedFile& file : files) {
      has_test_file |= file.is_test && !file.is_deleted;
      if (!TestPatterns::Shipped().files.sources.FindsPath(file.path)) continue;
      for (const Edit& edit : file.edits) {
        const bool is_tests = edit.is_in_tests && edit.first_test_line == 0;
        (is_tests ? has_inline_tests : has_code) = true;
      }
    }
    const bool only_tests = !checked_.has_tests_and_fix &&
                            (has_test_file || (has_inline_tests && !has_code));
    for (const v1::Check& check : checks_) {
      if (!checked_.RunsTests(check) || !HasTurned(check) ||
          !(only_tests || check.without_fix() == v1::CHECK_STATUS_PASSED)) {
        continue;
      }
      Add(!claims_.admits_test_change, "tests-changed",
          absl::StrCat("what failed in the check '", check.name(),
                       "' on the base passes with no change to the code that "
                       "it tests"))
          .set_undermines_checks(true);
    }
  }

  // With an environment, the executor knows whether they changed.
  void CheckDependencies(const std::vector<EditedFile>& files) {
    const auto passed_without = [](const v1::Check& check) {
      return check.patched() == v1::CHECK_STATUS_PASSED &&
             check.environment().empty();
    };
    if (std::ranges::none_of(checks_, passed_without)) return;
    for (const EditedFile& file : files) {
      if (!TestPatterns::Shipped().files.dependencies.FindsPath(file.path))
        continue;
      Add(false, "checks",
          absl::StrCat(OneLine(file.path, 200),
                       " changes, but the checks had only the image's "
                       "packages; run `agent-vault repo add`"))
          .set_undermines_checks(true);
      return;
    }
  }

  v1::Concern& Add(bool holds, const std::string& rule,
                   const std::string& message) {
    return concerns_.emplace_back(
        MakeConcern(holds ? v1::Audit::VERDICT_HOLD : v1::Audit::VERDICT_WARN,
                    rule, message));
  }

  const CheckedPatch& checked_;
  const google::protobuf::RepeatedPtrField<v1::Check>& checks_;
  const Claims claims_;
  const bool has_turned_ = std::ranges::any_of(checks_, HasTurned);
  const bool runs_fewer_ = std::ranges::any_of(checks_, RunsFewerTests) ||
                           std::ranges::any_of(checks_, RunsNoTests);
  std::vector<v1::Concern> concerns_;
};

}  // namespace

std::string AgentsAccount(const v1::Proposal& proposal, const v1::Chore& chore,
                          v1::Mode mode) {
  if (mode == v1::MODE_SCRIPTED || mode == v1::MODE_MOCK) return "";
  const std::string& summary = proposal.summary();
  const bool has_fixed_report =
      mode != v1::MODE_OWN_AGENT && HasFixedReport(chore);
  if (has_fixed_report) {
    const size_t start = summary.find(kModelsHeading);
    return start == std::string::npos ? "" : summary.substr(start);
  }
  return absl::StrCat(proposal.title(), ".\n", summary, ".\n",
                      absl::StrJoin(proposal.skipped(), ".\n"));
}

std::vector<v1::Concern> CheckAgainstResults(const CheckedPatch& checked,
                                             absl::string_view account,
                                             absl::string_view patch) {
  ResultRules rules(checked, account);
  if (!patch.empty()) rules.CheckResults();
  rules.CheckClaims(!patch.empty());
  if (!patch.empty()) rules.CheckPatch(patch);
  return std::move(rules).TakeConcerns();
}

}  // namespace agentvault::planner
