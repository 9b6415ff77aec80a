#include "services/gateway/tasks/agent_api.h"

#include <utility>

#include "lib/access/roles.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/catalog/agents.h"
#include "services/gateway/tasks/added_agents.h"
#include "services/gateway/tasks/intake.h"

namespace agentvault::gateway {
namespace {

v1::SubmitRequest AgentSetupRequest(const char* verb, const std::string& name) {
  v1::SubmitRequest request;
  request.set_chore("agent-setup");
  request.set_agent(name);
  request.set_task(absl::StrCat(verb, " ", name));
  return request;
}

}  // namespace

absl::StatusOr<v1::AddedAgent> AgentApi::Define(
    const v1::AddAgentRequest& request) const {
  v1::AddedAgent added;
  *added.mutable_sources() = request.sources();
  if (request.has_definition()) {
    *added.mutable_agent() = request.definition();
    added.mutable_agent()->set_name(request.name());
  } else {
    ASSIGN_OR_RETURN(*added.mutable_agent(),
                     FindOfferedAgent(gateway_.settings.home, request.name()));
  }
  RETURN_IF_ERROR(CheckAddedAgent(added));
  return added;
}

absl::StatusOr<v1::SubmitResponse> AgentApi::InspectAgent(
    const v1::AddAgentRequest& request, const v1::Caller& caller) {
  ASSIGN_OR_RETURN(const v1::AddedAgent added, Define(request));
  return SubmitTask(gateway_, scheduler_,
                    AgentSetupRequest("inspect", request.name()), caller,
                    /*rerun_of=*/"", {.agent = &added.agent()});
}

absl::StatusOr<v1::SubmitResponse> AgentApi::AddAgent(
    const v1::AddAgentRequest& request, const v1::Caller& caller,
    const std::string& authorization) {
  ASSIGN_OR_RETURN(const v1::AddedAgent added, Define(request));
  RETURN_IF_ERROR(gateway_.peers.AcceptPin(AgentPin(added), authorization));
  LogInfo("agent added", {{"agent", request.name()}, {"admin", caller.name()}});
  absl::StatusOr<v1::SubmitResponse> task =
      SubmitTask(gateway_, scheduler_,
                 AgentSetupRequest("install", request.name()), caller);
  if (task.ok()) return task;
  return Annotate(
      task.status(),
      "the agent was added, but is not installed until a task needs it");
}

absl::StatusOr<v1::ListAgentsResponse> AgentApi::ListAgents(
    const v1::ListAgentsRequest& /*request*/, const v1::Caller& caller) {
  ASSIGN_OR_RETURN(AddedAgents agents, ReadAddedAgents(gateway_.ledger));
  ASSIGN_OR_RETURN(const auto offered, LoadAgents(gateway_.settings.home));
  for (const auto& [name, agent] : offered) {
    agents[name].set_name(name);
    *agents[name].mutable_offered() = agent;
  }
  const bool oversees = Authorize(caller, "Gateway.ListRepos").ok();
  v1::ListAgentsResponse response;
  for (auto& [name, entry] : agents) {
    if (!oversees) {
      entry.clear_sources();
      entry.clear_added_by();
      entry.clear_add_time();
    }
    *response.add_agents() = std::move(entry);
  }
  return response;
}

absl::StatusOr<v1::RemoveAgentResponse> AgentApi::RemoveAgent(
    const v1::RemoveAgentRequest& request, const v1::Caller& caller,
    const std::string& authorization) {
  ASSIGN_OR_RETURN(const AddedAgents added, ReadAddedAgents(gateway_.ledger));
  if (!added.contains(request.name()))
    return NotFound("name: it is not added; see `agent-vault agent list`");
  v1::AddedAgent removed;
  removed.mutable_agent()->set_name(request.name());
  removed.set_removed(true);
  RETURN_IF_ERROR(gateway_.peers.AcceptPin(AgentPin(removed), authorization));
  LogInfo("agent removed",
          {{"agent", request.name()}, {"admin", caller.name()}});
  return v1::RemoveAgentResponse();
}

}  // namespace agentvault::gateway
