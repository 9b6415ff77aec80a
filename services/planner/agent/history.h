#ifndef SERVICES_PLANNER_AGENT_HISTORY_H_
#define SERVICES_PLANNER_AGENT_HISTORY_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/chore.pb.h"
#include "agentvault/v1/gateway.pb.h"
#include "lib/provenance/task_reader.h"

namespace agentvault::planner {

// One of the planner's decisions, with its blobs' content.
struct Decision {
  v1::Move::DecisionCase kind = v1::Move::DECISION_NOT_SET;
  // The plan, arguments or proposal as JSON, or else the reason.
  std::string content;
  // For a call.
  std::string tool = {};
  std::string title = {};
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
};

// What a task has been told and has done since it last started from its base.
struct History {
  static absl::StatusOr<History> Read(TaskReader& task);

  bool has_plan() const;

  v1::Chore chore;
  std::string task;
  std::vector<Turn> turns;
};

// Adds what the chore's reporting tools found, so that no model can drop it.
absl::Status AddToolReports(const History& history, v1::Proposal& proposal);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_HISTORY_H_
