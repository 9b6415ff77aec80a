// What is particular to the steps that install or run a coding agent.

#ifndef SERVICES_EXECUTOR_AGENT_STEP_H_
#define SERVICES_EXECUTOR_AGENT_STEP_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/agents.pb.h"
#include "services/executor/step_command.h"
#include "services/executor/step_frame.h"

namespace agentvault::executor {

// Fills in the command and the files of a run. `arguments` is an `AgentRun`.
absl::Status ReadAgentsCommand(TaskReader& task, const std::string& arguments,
                               StepCommand& command);

// A block unless the task's agent is the one that an admin added.
absl::StatusOr<std::optional<ExecutorBlock>> CheckAgentsPin(StepFrame& frame);

// All that the agent's fetch and install are given.
std::string AgentsRecipe(const v1::AddedAgent& added);

// StepFrame::Watch, with the model's relay and the record of programs.
absl::StatusOr<Transcript> WatchAgent(StepFrame& frame, Session& session,
                                      const warden::Run& run,
                                      const std::optional<EgressGrants>& grants,
                                      StepRecorder& recorder,
                                      StepProducts& products);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_AGENT_STEP_H_
