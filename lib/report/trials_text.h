// A finding's reproduction and its suggested change, as people read them. Each
// text is empty if the finding has neither.

#ifndef LIB_REPORT_TRIALS_TEXT_H_
#define LIB_REPORT_TRIALS_TEXT_H_

#include <string>

#include "absl/strings/string_view.h"
#include "agentvault/v1/chore.pb.h"

namespace agentvault {

// For a terminal: whole lines, each after `indent`.
std::string DescribeTrials(const v1::Finding& finding,
                           absl::string_view indent);

// Paragraphs to follow the finding's message, which are yet to be defused. In a
// comment on the very line that it replaces, a suggestion is one that the forge
// offers to commit.
std::string TrialsInMarkdown(const v1::Finding& finding, bool is_on_its_line);

}  // namespace agentvault

#endif  // LIB_REPORT_TRIALS_TEXT_H_
