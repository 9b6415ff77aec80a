#ifndef SERVICES_PLANNER_AGENT_CHECKED_PATCH_H_
#define SERVICES_PLANNER_AGENT_CHECKED_PATCH_H_

#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/checks.pb.h"
#include "lib/task/task_reader.h"

namespace agentvault::planner {

// What the checks show of the pending `finish`.
struct CheckedPatch {
  static absl::StatusOr<CheckedPatch> Read(TaskReader& task);

  bool RunsTests(const v1::Check& check) const {
    return test_checks.contains(check.name());
  }

  v1::CheckResults results;
  // The names of the checks that run tests.
  std::set<std::string> test_checks = {};
  // The tests that failed in the latest run on the base.
  std::set<std::string> failed_on_base = {};
  // The patch changes both tests and other code.
  bool has_tests_and_fix = false;
};

// The base's run came to its end, and the patch does worse.
bool HasNewFailures(const v1::Check& check);

// It passes with the patch and did not on the base, or one of its tests does.
bool HasTurned(const v1::Check& check);

// Such as "test_a, test_b and 3 more", for one of a check's lists.
std::string ListTests(const v1::Check& check, const std::string& list,
                      int most);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_CHECKED_PATCH_H_
