#ifndef SERVICES_PLANNER_RELAY_AGENTS_REQUEST_H_
#define SERVICES_PLANNER_RELAY_AGENTS_REQUEST_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/planner.pb.h"
#include "services/planner/llm/model_client.h"
#include "services/planner/llm/wire_request.h"
#include "services/planner/relay/request_masker.h"

namespace agentvault::planner {

// A coding agent's call, ready to be recorded and sent.
struct AgentsRequest {
  // InvalidArgument, in words for the person who reads the block.
  static absl::StatusOr<AgentsRequest> Read(const v1::RelayCallRequest& call,
                                            const ModelClient& client,
                                            RequestMasker& credentials);

  // The agent's own bytes, unless they named another model or held a secret.
  std::string body;
  std::string query;
  // Only those that cannot choose an account or a route.
  std::vector<std::string> headers;
  WireRequest pieces;
  // The most that the call can use, as far as is known.
  Usage worst_case;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_RELAY_AGENTS_REQUEST_H_
