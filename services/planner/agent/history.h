#ifndef SERVICES_PLANNER_AGENT_HISTORY_H_
#define SERVICES_PLANNER_AGENT_HISTORY_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/chore.pb.h"
#include "agentvault/v1/gateway.pb.h"
#include "lib/git/diff.h"
#include "lib/task/stop_rules.h"
#include "lib/task/task_reader.h"

namespace agentvault::planner {

// One of the planner's decisions, with its blobs' content.
struct Decision {
  // Equal for two calls of one tool with the same arguments.
  std::string CallKey() const;

  v1::Move::DecisionCase kind = v1::Move::DECISION_NOT_SET;
  // The plan, arguments or proposal as JSON, or else the reason.
  std::string content;
  // For a call.
  std::string tool = {};
  std::string title = {};
  // For a part.
  uint64_t part_end = 0;
};

// A past decision and, for a call, what came of it.
struct Turn {
  Decision decision;
  v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED;
  bool succeeded = false;
  // Such as "exited with code 1".
  std::string ending = {};
  std::string output = {};
  std::string errors = {};
  std::vector<v1::Block> blocks = {};
  // It was about an earlier part of the diff, and the model sees it no more.
  bool settled = false;
  // It is one of the chore's fetch steps or fixed steps, which no model chose.
  bool fixed = false;
};

// What a task has been told and has done since it last started from its base.
struct History {
  // The context is read only `for_model`.
  static absl::StatusOr<History> Read(TaskReader& task, bool for_model);

  bool has_plan() const;
  // The calls that ran, and that the model can still see.
  std::vector<PastCall> VisibleCalls() const;

  v1::Chore chore;
  std::string task;
  std::vector<Turn> turns;
  v1::RepoSettings settings;
  v1::Memory memory;
  // A server counted far fewer tokens than it was sent.
  bool prompt_was_cut = false;

  // With its credentials masked.
  std::string context;
  // The prompt has room for all of it.
  bool context_fits = true;
  // Set if the chore reads a diff, and the context is one.
  std::optional<Diff> diff;
  // What the model made of its earlier parts, and where the next begins.
  std::vector<v1::Proposal> parts;
  uint64_t part_start = 0;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_HISTORY_H_
