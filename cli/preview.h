#ifndef CLI_PREVIEW_H_
#define CLI_PREVIEW_H_

#include <string>

#include "absl/status/status.h"
#include "agentvault/v1/gateway.pb.h"

namespace agentvault::cli {

// Checks that the text to be signed is the text that is shown, even if the
// gateway lies.
absl::Status CheckPreview(const v1::Task& task,
                          const v1::PreviewResponse& preview);

// All that a person must see before they approve.
std::string DescribePreview(const v1::Task& task,
                            const v1::PreviewResponse& preview);

}  // namespace agentvault::cli

#endif  // CLI_PREVIEW_H_
