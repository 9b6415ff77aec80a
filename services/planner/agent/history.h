#ifndef SERVICES_PLANNER_AGENT_HISTORY_H_
#define SERVICES_PLANNER_AGENT_HISTORY_H_

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/chore.pb.h"
#include "agentvault/v1/gateway.pb.h"
#include "lib/git/diff.h"
#include "lib/task/stop_rules.h"
#include "lib/task/task_reader.h"
#include "services/planner/agent/behaviour.h"
#include "services/planner/agent/briefing.h"
#include "services/planner/agent/excerpt.h"
#include "services/planner/agent/turn.h"

namespace agentvault::planner {

// One of the planner's decisions, with its blobs' content.
struct Decision {
  // Equal for two calls of one tool with the same arguments.
  std::string CallKey() const;

  v1::Move::DecisionCase kind = v1::Move::DECISION_NOT_SET;
  // The plan, arguments or proposal as JSON, or else the summary or the reason.
  std::string content;
  // For a call.
  std::string tool = {};
  std::string title = {};
  // For a part.
  uint64_t part_end = 0;
  // For a summary.
  uint32_t kept_turns = 0;
};

// A past plan, call, unusable reply or `finish`, and what came of it.
struct Action {
  Decision decision;
  // 0 until it has a step.
  uint32_t step = 0;
  v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED;
  bool succeeded = false;
  uint32_t exit_code = 0;
  uint32_t signal = 0;
  // Such as "exited with code 1". For a `finish`, why it was sent back.
  std::string ending = {};
  // The whole output, of a tool that reports.
  std::string report = {};
  // The end of the output, of a trial.
  std::string last_output = {};
  // These three are dropped once a summary has replaced them.
  Excerpt output = {};
  Excerpt errors = {};
  std::vector<v1::Block> blocks = {};
  // Of the limits that the task was near, afterwards.
  std::string warning = {};
  // It is one of the chore's fetch steps or fixed steps, which no model chose.
  bool fixed = false;
};

// In a summary, this ends the model's notes.
inline constexpr absl::string_view kLatestWorkHeading =
    "\n\nYour latest work:\n";

// What a task has been told and has done since it last started from its base.
struct History {
  // Reads the commits that `history` has yet to see. It may be null, and
  // after an error it is. What only a model needs is read only `for_model`.
  static absl::Status Update(TaskReader& task, bool for_model,
                             std::unique_ptr<History>& history);

  std::span<const Action> ActionsOf(const Turn& turn) const {
    return std::span(actions).subspan(turn.first_action, turn.action_count);
  }
  bool has_plan() const;

  v1::Chore chore;
  std::string task;
  v1::RepoSettings settings;
  v1::Memory memory;
  v1::Budget limits;
  bool has_repo = false;
  bool has_merge_base = false;
  // In a review: the head's trials lack the dependencies that it asks for.
  bool head_lacks_dependencies = false;
  // The repository's AGENTS.md.
  Excerpt guide;
  Excerpt context;
  // Unset until Update has read it, for a model.
  std::optional<Briefing> briefing;
  // Set if the chore reads a diff, and the context is one.
  std::optional<Diff> diff;
  // What the model made of its earlier parts, and where the next begins.
  std::vector<v1::Proposal> parts;
  uint64_t part_start = 0;

  std::vector<Action> actions;
  // What the observed steps have shown.
  Behaviour behaviour;
  // The first that is about the current part of the diff.
  size_t first_action_of_part = 0;
  // The model's steps in this part that ran to their end.
  std::vector<PastCall> calls;
  int unusable_turns_in_a_row = 0;
  // The model's latest prose, less its thinking, and its notes for the latest
  // summary.
  std::string last_words;
  std::string notes;
  // What the model said in the latest `finish` that was sent back.
  v1::Proposal withdrawn;

  // The conversation: a summary, perhaps, and the turns since.
  std::string summary;
  std::deque<Turn> turns;
  // The first action that the summary does not stand for.
  size_t first_action_shown = 0;
  // Some actions since then are in none of the turns, since an earlier release
  // made them.
  bool lacks_turns = false;
  // The latest answer to the current cause, while no move cites it.
  std::optional<Turn> new_turn;

  // A server counted far fewer tokens than it was sent.
  bool prompt_was_cut = false;
  // The executor lost the files of earlier steps.
  bool restarted = false;

  // The instructions and the functions, which Transcript makes once.
  mutable Prompt frame;

  // For Update: how many commits it has seen, and what they spent.
  size_t records_read = 0;
  v1::Budget spent;
  v1::Budget last_call;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_HISTORY_H_
