// A coding agent's timeline, as a person reads it.

#ifndef CLI_TIMELINE_TEXT_H_
#define CLI_TIMELINE_TEXT_H_

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "agentvault/v1/agents.pb.h"
#include "cli/connection.h"

namespace agentvault::cli {

// One indented line, without its newline.
std::string DescribeEvent(const v1::Event& event);

// Reads every page from the request's token on, and leaves that token after
// them.
absl::Status ReadNewEvents(Connection& connection,
                           v1::ListEventsRequest& request,
                           const std::function<void(const v1::Event&)>& take);

}  // namespace agentvault::cli

#endif  // CLI_TIMELINE_TEXT_H_
