#ifndef SERVICES_GATEWAY_TASKS_AGENT_API_H_
#define SERVICES_GATEWAY_TASKS_AGENT_API_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/gateway.pb.h"
#include "services/gateway/gateway.h"
#include "services/gateway/tasks/scheduler.h"

namespace agentvault::gateway {

// The RPCs about coding agents, without gRPC. gateway.proto documents each.
// `authorization` is the admin's own header, which an executor checks before it
// signs a pin. Thread-safe. Its arguments must outlive it.
class AgentApi {
 public:
  AgentApi(const Gateway& gateway, Scheduler& scheduler)
      : gateway_(gateway), scheduler_(scheduler) {}

  absl::StatusOr<v1::SubmitResponse> InspectAgent(
      const v1::AddAgentRequest& request, const v1::Caller& caller);
  absl::StatusOr<v1::SubmitResponse> AddAgent(
      const v1::AddAgentRequest& request, const v1::Caller& caller,
      const std::string& authorization);
  absl::StatusOr<v1::ListAgentsResponse> ListAgents(
      const v1::ListAgentsRequest& request, const v1::Caller& caller);
  absl::StatusOr<v1::RemoveAgentResponse> RemoveAgent(
      const v1::RemoveAgentRequest& request, const v1::Caller& caller,
      const std::string& authorization);

 private:
  absl::StatusOr<v1::AddedAgent> Define(
      const v1::AddAgentRequest& request) const;

  const Gateway& gateway_;
  Scheduler& scheduler_;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_TASKS_AGENT_API_H_
