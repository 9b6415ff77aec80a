// How tests look in each language, from sandbox/test_patterns.toml, which
// explains each pattern.

#ifndef SERVICES_PLANNER_AUDIT_TEST_PATTERNS_H_
#define SERVICES_PLANNER_AUDIT_TEST_PATTERNS_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "re2/re2.h"

namespace agentvault::planner {

// Any one of a list of regular expressions.
class AnyOf {
 public:
  explicit AnyOf(const std::vector<std::string>& patterns);

  bool Finds(absl::string_view text) const;
  bool FindsPath(const std::string& path) const { return Finds("/" + path); }
  // The first group that is not empty, or "".
  std::string Capture(const std::string& text) const;

 private:
  // Null for an empty list.
  std::unique_ptr<RE2> regex_;
};

struct TestPatterns {
  static const TestPatterns& Shipped();

  struct Files {
    AnyOf tests, docs, dependencies, builds, sources, scripts, settings,
        shadows;
  };
  struct Lines {
    AnyOf comment, trivial, test, definition, decorator, assertion,
        inline_tests, skip, skip_all, only, bypass;
  };
  struct Code {
    AnyOf exits, may_exit, tampers, detects_tests;
  };
  struct Mixed {
    AnyOf file, added, removed, changed, except;
  };

  Files files;
  Lines lines;
  Code code;
  std::vector<Mixed> mixed;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AUDIT_TEST_PATTERNS_H_
