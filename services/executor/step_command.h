#ifndef SERVICES_EXECUTOR_STEP_COMMAND_H_
#define SERVICES_EXECUTOR_STEP_COMMAND_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/executor.pb.h"
#include "lib/task/task_reader.h"
#include "services/executor/record/pins.h"
#include "services/executor/warden/warden.pb.h"

namespace agentvault::executor {

// What a step must run, read only from the commits that its intent cites.
struct StepCommand {
  static absl::StatusOr<StepCommand> Read(TaskReader& task,
                                          const StepRecords& step);

  // The chore's name, or "exec".
  std::string chore;
  // With no timeout yet, but for any that a coding agent's budget sets.
  warden::Run run;
  // The command as the policy's patterns see it. Empty for a tool with a fixed
  // command, whose arguments are only data.
  std::string script;
  std::optional<Pinnable> tool;

  // What the policy's grants look at.
  v1::CheckTaskRequest task;
  std::optional<v1::PlannedStep> standard;
  bool calls_model = false;
  // It calls the MCP server that `tool` names.
  bool calls_mcp = false;
  // The folders of data that its tool names.
  std::string data;
  std::string public_data;
  // For a built-in chore's own step: the repository's package sources.
  std::vector<v1::PackageSource> sources;
  // For its fetch step: the recipe of the base's environment, if it has one.
  std::string recipe;
  // The files of earlier steps' output that its arguments mention.
  std::vector<std::string> earlier_outputs;

  // Both are unspecified unless it is observed, or is a trial on that tree.
  v1::Observation observes = v1::OBSERVATION_UNSPECIFIED;
  v1::Job::Tree trial_tree = v1::Job::TREE_UNSPECIFIED;

  // For a coding agent or a trial: what else it finds in /input, by path.
  std::map<std::string, std::string> files;

  bool is_trial() const { return trial_tree != v1::Job::TREE_UNSPECIFIED; }
  bool is_fetch() const { return standard && standard->fetch(); }
};

// Gives the command its timeout, and tells it what that is.
void LimitTime(const v1::Limits& limits, warden::Run& run);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_STEP_COMMAND_H_
