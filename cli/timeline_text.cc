#include "cli/timeline_text.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace agentvault::cli {

std::string DescribeEvent(const v1::Event& event) {
  const bool is_program = event.kind() == v1::Event::KIND_PROGRAM;
  const size_t depth = event.kind() == v1::Event::KIND_MORE_PROGRAMS
                           ? 1
                           : std::min(event.depth(), 8U);
  return absl::StrCat("  ", OneLine(absl::ClippedSubstr(event.time(), 11, 8)),
                      "Z  ", std::string(2 * depth, ' '),
                      is_program ? "$ " : "", OneLine(event.text(), SIZE_MAX));
}

absl::Status ReadNewEvents(Connection& connection,
                           v1::ListEventsRequest& request,
                           const std::function<void(const v1::Event&)>& take) {
  while (true) {
    ASSIGN_OR_RETURN(const v1::ListEventsResponse page,
                     connection.CallGateway(&GatewayStub::ListEvents, request));
    std::ranges::for_each(page.events(), take);
    request.set_page_token(page.resume_token());
    if (page.next_page_token().empty()) return absl::OkStatus();
  }
}

}  // namespace agentvault::cli
