// A task's checks as a person reads them.

#ifndef LIB_REPORT_CHECKS_TEXT_H_
#define LIB_REPORT_CHECKS_TEXT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "agentvault/v1/checks.pb.h"
#include "agentvault/v1/gateway.pb.h"

namespace agentvault {

using Checks = google::protobuf::RepeatedPtrField<v1::Check>;

// Whose results are told.
enum class Trees : uint8_t { kBase, kBaseAndPatch };

// Such as "failed (3 passed, 1 failed)".
std::string DescribeRun(v1::CheckStatus status, const v1::TestCounts& tests);

// Such as "failed on the base (1 failed), passed with the patch (1 passed)".
std::string DescribeRuns(const v1::Check& check, Trees trees);

struct TestList {
  const char* heading;
  // There may be more tests than names. The names are untrusted.
  uint64_t count;
  std::vector<std::string> names;
};

// Those of a check's lists that have a test, with the bad news first.
std::vector<TestList> TestListsOf(const v1::Check& check, Trees trees);

// For a terminal, and indented: a line and the command of each check, then the
// tests by name, up to `most_names` in each list.
std::string DescribeChecks(const Checks& checks, Trees trees,
                           size_t most_names = 10);

// Whether the patch is proved, why set-up failed, and the checks, as paragraphs
// that each end in a blank line. "" if the task has none of these.
std::string DescribeProof(const v1::Task& task);

// "proved", "checks fail", "no checks" or "not proved". "" if there is no
// patch.
std::string ProofMark(const v1::Task& task);

// The patch breaks what worked on the base, or keeps it from being run.
bool Regresses(const v1::Check& check);

}  // namespace agentvault

#endif  // LIB_REPORT_CHECKS_TEXT_H_
