// Tasks as a person reads them.

#ifndef CLI_TASK_TEXT_H_
#define CLI_TASK_TEXT_H_

#include <string>

#include "absl/status/status.h"
#include "agentvault/v1/gateway.pb.h"
#include "lib/task/trail.h"

namespace agentvault::cli {

// Each of these is one line, without its newline.
std::string DescribeBlock(const v1::Block& block);
// A further line, with its leading newline; or "".
std::string DescribeRemedy(const v1::Block& block);
// How it ended, such as "exit 1".
std::string DescribeEnding(const v1::Step& step);
// "" if a model chose the steps, or there were none.
std::string DescribeMode(v1::Mode mode);

// True for a run of the task's coding agent.
bool RunsAgent(const v1::Task& task, const v1::Step& step);

// Such as "done (incomplete)".
std::string DescribeState(const v1::Task& task);

// The checks, and the error or the summary, findings and what was skipped.
std::string DescribeResult(const v1::Task& task);

// Everything that `status` shows.
std::string DescribeTask(const v1::Task& task);

// "03:14:01Z", from a commit's time.
std::string TimeOfDay(const std::string& timestamp);

// Indented, so that no line of it can pass for one of ours.
std::string Quote(const std::string& text);

// Its checks, audit, summary, findings, what was skipped, and its patch.
std::string DescribeProposal(const v1::Task& task);

// Its approval and publication, and what a person can do next.
std::string DescribeApproval(const v1::Task& task);

// Checks that the text to be signed is the text that is shown, even if the
// gateway lies.
absl::Status CheckPreview(const v1::Task& task,
                          const v1::PreviewResponse& preview);

// It follows the trail's head, and changes what the trail's proposal does.
bool IsPreviewOf(const Trail& trail, const v1::PreviewResponse& preview);

// All that a person must see before they approve.
std::string DescribePreview(const v1::Task& task,
                            const v1::PreviewResponse& preview);

}  // namespace agentvault::cli

#endif  // CLI_TASK_TEXT_H_
