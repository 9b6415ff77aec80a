// Finds what a patch does to existing tests, and to how tests are run.

#ifndef SERVICES_PLANNER_AUDIT_TEST_CHANGES_H_
#define SERVICES_PLANNER_AUDIT_TEST_CHANGES_H_

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "services/planner/agent/checked_patch.h"
#include "services/planner/audit/edits.h"

namespace agentvault::planner {

struct TestChange {
  enum class Kind : uint8_t {
    // An existing test has other values, or other code.
    kNewValues,
    kRewritten,
    // A test is deleted or skipped, or checks less.
    kWeakened,
    // The tests are run in another way.
    kRunner,
    // Ordinary work does this too, so it counts only if a check has turned.
    kPossible,
  };
  Kind kind;
  std::string message;
};

class TestChanges {
 public:
  // Keeps the first of each `what` in a file, which is enough to send a reader
  // there.
  void Add(TestChange::Kind kind, const EditedFile& file,
           const std::string& what, const std::string& line = "");

  const std::vector<TestChange>& all() const { return all_; }

 private:
  std::vector<TestChange> all_;
  std::set<std::string> said_;
};

// Neither reports a new test, a new fixture, or a test's registration.
void FindChangesToTests(const std::vector<EditedFile>& files,
                        const CheckedPatch& checked, TestChanges& changes);
void FindChangesToRunners(const std::vector<EditedFile>& files,
                          const CheckedPatch& checked, TestChanges& changes);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AUDIT_TEST_CHANGES_H_
