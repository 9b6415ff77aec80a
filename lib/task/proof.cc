#include "lib/task/proof.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/text.h"
#include "lib/task/checks.h"

namespace agentvault {
namespace {

// Why this check does not vouch for the patch, or "".
std::string DoubtAbout(const v1::Check& check) {
  const std::string name = absl::StrCat("the check '", check.name(), "' ");
  if (check.patched() == v1::CHECK_STATUS_TIMED_OUT) return name + "timed out";
  if (check.patched() == v1::CHECK_STATUS_FAILED) {
    if (const uint64_t count = CountOf(check, "newly_failing"))
      return absl::StrCat(name, "fails, newly so in ", Plural(count, "test"));
    return name + (check.base() == v1::CHECK_STATUS_FAILED
                       ? "fails, as it does on the base"
                       : "fails");
  }
  if (check.patched() != v1::CHECK_STATUS_PASSED) return name + "did not run";
  if (check.is_flaky()) return name + "passed only at its second run";
  if (const uint64_t failed = check.patched_tests().failed()) {
    return absl::StrCat(name, "exits with 0, but reports ",
                        Plural(failed, "failed test"));
  }
  // A model that cannot mend a bug may add its test as an expected failure.
  if (check.patched_tests().skipped() > check.base_tests().skipped() &&
      CountOf(check, "no_longer_run") + CountOf(check, "fixed") +
              CountOf(check, "fail_without_fix") ==
          0) {
    return name + "skips more tests than on the base, and shows no fix";
  }
  // The counts are signed, and hold even where the names cannot be read.
  const auto ran = [](const v1::TestCounts& tests) {
    return tests.passed() + tests.failed();
  };
  const uint64_t before = ran(check.base_tests());
  const uint64_t gone =
      std::max(CountOf(check, "no_longer_run"),
               before - std::min(before, ran(check.patched_tests())));
  if (gone == 0) return "";
  return absl::StrCat(name, "no longer runs ", Plural(gone, "test"));
}

// What the patch is shown to mend.
std::string Gain(const v1::CheckResults& results) {
  uint64_t mended = 0;
  bool any_turned = false;
  for (const v1::Check& check : results.checks()) {
    if (check.base() == v1::CHECK_STATUS_FAILED) {
      return absl::StrCat("The check '", check.name(),
                          "' fails on the base, and passes with the patch.");
    }
    mended += CountOf(check, "fail_without_fix");
    any_turned |= check.without_fix() == v1::CHECK_STATUS_FAILED;
  }
  if (mended > 0) {
    return absl::StrCat("Without the fix, ", Plural(mended, "test"),
                        mended == 1 ? " fails." : " fail.");
  }
  return any_turned ? "Without the fix, its tests fail."
                    : "No test is shown to fail without it.";
}

}  // namespace

v1::PatchProof ProofOf(const v1::CheckResults& results,
                       const v1::AuditReport& audit) {
  std::vector<std::string> doubts;
  for (const v1::Check& check : results.checks()) {
    if (std::string doubt = DoubtAbout(check); !doubt.empty())
      doubts.push_back(std::move(doubt));
  }
  if (results.checks().empty()) {
    doubts.emplace_back(results.setup_error().empty()
                            ? "no check ran; see `agent-vault repo add`"
                            : "the set-up failed, so no check ran");
  } else if (doubts.empty() && results.dependencies_refused()) {
    doubts.emplace_back(
        "the patch changes the dependencies, and was checked with the base's");
  }
  if (std::ranges::any_of(audit.concerns(), &v1::Concern::undermines_checks)) {
    doubts.emplace_back(
        "the audit found a change to the tests, their runner or their "
        "dependencies");
  }
  v1::PatchProof proof;
  proof.set_proved(doubts.empty());
  proof.set_summary(
      doubts.empty()
          ? "Proved: every check passes on the patched tree. " + Gain(results)
          : absl::StrCat("Not proved: ", absl::StrJoin(doubts, "; "), "."));
  return proof;
}

}  // namespace agentvault
