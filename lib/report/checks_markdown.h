// A task's checks in the body of a commit and its pull request.

#ifndef LIB_REPORT_CHECKS_MARKDOWN_H_
#define LIB_REPORT_CHECKS_MARKDOWN_H_

#include <string>

#include "agentvault/v1/checks.pb.h"
#include "lib/report/checks_text.h"

namespace agentvault {

// One paragraph, such as "**Proved:** every check passes...".
std::string ProofInMarkdown(const v1::PatchProof& proof);

// A line for each check, then the tests by name, as many as fit in `max_bytes`.
// "" if there are no checks. Commands and tests are code that no forge obeys,
// even in a commit's message. The caller must still defuse the notes.
std::string ChecksInMarkdown(const Checks& checks, size_t max_bytes);

}  // namespace agentvault

#endif  // LIB_REPORT_CHECKS_MARKDOWN_H_
