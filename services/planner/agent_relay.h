#ifndef SERVICES_PLANNER_AGENT_RELAY_H_
#define SERVICES_PLANNER_AGENT_RELAY_H_

#include <functional>

#include "absl/status/status.h"
#include "agentvault/v1/planner.pb.h"
#include "services/planner/llm/model_calls.h"
#include "services/planner/relay/request_masker.h"
#include "services/planner/task_cache.h"

namespace agentvault::planner {

using SendPiece = std::function<void(const v1::RelayCallResponse&)>;

// See RelayCall in planner.proto. It has the task to itself only while it
// admits and signs the request, so an agent's calls overlap.
absl::Status RelayAgentsCall(const v1::RelayCallRequest& call, TaskCache& tasks,
                             ModelCalls& calls, RequestMasker& credentials,
                             const SendPiece& send, const Cancelled& cancelled);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_RELAY_H_
