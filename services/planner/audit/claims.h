// What a summary says about tests. It is read as English, a sentence at a time.

#ifndef SERVICES_PLANNER_AUDIT_CLAIMS_H_
#define SERVICES_PLANNER_AUDIT_CLAIMS_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace agentvault::planner {

struct Claims {
  static Claims In(absl::string_view text);

  // Each is the first sentence that says so without a reservation, or "".
  std::string tests_pass;
  std::string checks_pass;
  std::string fails_without_fix;

  struct Passes {
    // In lower case, such as "lint" or a program's name.
    std::string word;
    std::string sentence;
  };
  std::vector<Passes> others;

  // It says that something fails now, and does not put that down to the base.
  bool admits_failure = false;
  // It says that a test, or what one expects, was changed.
  bool admits_test_change = false;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AUDIT_CLAIMS_H_
