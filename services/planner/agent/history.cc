#include "services/planner/agent/history.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

#include "absl/strings/ascii.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"
#include "lib/config/credentials.h"
#include "lib/config/text_file.h"
#include "lib/crypto/crypto.h"
#include "lib/task/blocks.h"
#include "lib/task/budget.h"
#include "lib/task/jobs.h"
#include "re2/re2.h"
#include "services/planner/agent/functions.h"
#include "services/planner/agent/rework.h"

namespace agentvault::planner {
namespace {

// More than a third of the largest window holds.
constexpr size_t kMaxInputBytes = size_t{2} << 20;

absl::StatusOr<History> ReadSubmission(TaskReader& task, bool for_model) {
  const v1::Submission& submission = task.trail().submission();
  task.ReadAhead(BlobsOf(task.trail().first().commit));
  History history;
  ASSIGN_OR_RETURN(history.chore, task.Chore());
  ASSIGN_OR_RETURN(history.task, task.Blob(submission.task()));
  ASSIGN_OR_RETURN(const std::string settings,
                   task.Blob(submission.source().settings()));
  history.settings =
      ParseJsonAs<v1::RepoSettings>(settings).value_or(v1::RepoSettings());
  history.limits = LimitsOf(task.trail(), history.chore);
  history.has_repo = submission.has_source();
  history.has_merge_base = !submission.source().merge_base().empty();
  if (submission.has_memory()) {
    ASSIGN_OR_RETURN(history.memory,
                     task.BlobAs<v1::Memory>(submission.memory()));
  }
  if (!for_model) return history;
  ASSIGN_OR_RETURN(const std::string guide,
                   task.Blob(submission.source().guide()));
  history.guide = Excerpt(DecodeTextFile(guide), kMaxInputBytes);
  ASSIGN_OR_RETURN(std::string context, task.Blob(submission.context()));
  context = DecodeTextFile(context);
  if (history.chore.reads_diff() &&
      history.diff.emplace(MaskCredentials(context)).files().empty()) {
    history.diff.reset();
  }
  if (!history.diff) history.context = Excerpt(context, kMaxInputBytes);
  return history;
}

absl::StatusOr<Decision> ReadDecision(TaskReader& task, const v1::Move& move) {
  Decision decision{.kind = move.decision_case(), .content = ""};
  if (move.has_call()) {
    decision.tool = move.call().tool();
    ASSIGN_OR_RETURN(decision.title, task.Blob(move.call().title()));
    ASSIGN_OR_RETURN(decision.content, task.Blob(move.call().arguments()));
  } else {
    ASSIGN_OR_RETURN(
        decision.content,
        task.Blob(move.has_plan() ? move.plan() : move.unusable()));
  }
  return decision;
}

bool IsFixedStep(const v1::Chore& chore, const Decision& call) {
  const v1::PlannedStep* step = FindStandardStep(
      chore, call.tool, ParseJson(call.content).value_or(Json()));
  return step != nullptr && (step->fixed() || step->fetch());
}

// Two runs of a test differ in how long they took, and are still the same.
std::string ResultKey(const Action& action) {
  static const LazyRE2 kDuration = {R"(\d+\.\d+ ?m?s\b)"};
  constexpr size_t kComparedBytes = 8192;
  std::string text =
      action.output.Show(kComparedBytes) + action.errors.Show(kComparedBytes);
  RE2::GlobalReplace(&text, *kDuration, "");
  return HashId({action.ending, text});
}

std::string LastLines(const std::string& output) {
  constexpr size_t kKeptBytes = 1500;
  const std::string masked = MaskCredentials(output);
  absl::string_view end = absl::StripTrailingAsciiWhitespace(masked);
  if (end.size() > kKeptBytes) {
    end.remove_prefix(end.size() - kKeptBytes);
    end.remove_prefix(end.find('\n') + 1);
  }
  return Printable(end);
}

bool HeadLacksDependencies(const Trail& trail) {
  const Jobs jobs(trail);
  const StepRecords* plan = jobs.Plan(v1::Job::TREE_PATCHED);
  return (plan != nullptr && plan->job_result().dependencies_refused()) ||
         jobs.FailedSetup(v1::Job::TREE_PATCHED) !=
             jobs.FailedSetup(v1::Job::TREE_BASE);
}

// Adds one commit after another to a history.
class HistoryReader {
 public:
  HistoryReader(TaskReader& task, History& history)
      : task_(task), trail_(task.trail()), history_(history) {}

  absl::Status CatchUp() {
    const auto unread = std::ranges::subrange(
        std::prev(trail_.records().end(),
                  static_cast<ptrdiff_t>(trail_.records().size() -
                                         history_.records_read)),
        trail_.records().end());
    std::vector<v1::BlobRef> blobs;
    for (const Record& record : unread) {
      if (record.commit.has_move() || record.commit.has_step_result() ||
          (record.commit.has_model_reply() && !IsKnown(record.id))) {
        std::ranges::move(BlobsOf(record.commit), std::back_inserter(blobs));
      }
    }
    task_.ReadAhead(blobs);
    for (const Record& record : unread) RETURN_IF_ERROR(Add(record));
    history_.records_read = trail_.records().size();
    return absl::OkStatus();
  }

 private:
  absl::Status Add(const Record& record) {
    const v1::Commit& commit = record.commit;
    v1::Budget cost = CostOf(commit, trail_);
    cost.clear_steps();
    AddTo(history_.spent, cost);
    if (commit.has_model_reply()) {
      history_.prompt_was_cut |= commit.model_reply().prompt_cut();
      if (cost.tokens() > 0) history_.last_call = cost;
      // An answer that was paid for outlasts a restart of the planner.
      if (RequestOf(record).parents(0) == trail_.cause().id)
        return ReadNewTurn(record);
    } else if (commit.has_restart()) {
      history_.restarted |= !history_.actions.empty();
      history_.actions.clear();
      history_.spent.clear_steps();
      history_.new_turn.reset();
      history_.briefing.reset();
      history_.behaviour = {};
      history_.withdrawn.Clear();
      StartConversation();
    } else if (commit.has_move()) {
      return AddMove(commit);
    } else if (commit.has_step_result() || commit.has_interruption()) {
      const StepRecords& step = *trail_.FindStep(*commit.parents().rbegin());
      if (step.is_job() && ChecksAChange(trail_.submission().source())) {
        history_.briefing.reset();
        history_.head_lacks_dependencies = HeadLacksDependencies(trail_);
      }
      // The model has been told of an interruption, and a late result must not
      // change what it was told.
      if (!step.makes_patch() && !step.is_job() &&
          (commit.has_interruption() || step.interruption == nullptr)) {
        return AddOutcome(step, commit.step_result());
      }
    }
    return absl::OkStatus();
  }

  const v1::Commit& RequestOf(const Record& reply) const {
    return trail_.Find(reply.commit.parents(0))->commit;
  }

  bool IsKnown(const std::string& reply) const {
    return history_.new_turn && history_.new_turn->reply == reply;
  }

  absl::Status ReadNewTurn(const Record& reply) {
    if (IsKnown(reply.id) || RequestOf(reply).model_request().purpose() !=
                                 v1::ModelRequest::PURPOSE_TURN) {
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const RecordedReply call, ReadRecordedReply(task_, reply));
    if (call.reply.kind == Reply::Kind::kAnswer)
      history_.new_turn = Turn::Of(call);
    return absl::OkStatus();
  }

  void StartConversation() {
    history_.first_action_of_part = history_.first_action_shown =
        history_.actions.size();
    history_.calls.clear();
    history_.turns.clear();
    history_.summary.clear();
    history_.notes.clear();
    history_.last_words.clear();
    history_.lacks_turns = false;
    history_.unusable_turns_in_a_row = 0;
  }

  absl::Status AddMove(const v1::Commit& commit) {
    const v1::Move& move = commit.move();
    if (move.has_summary()) return AddSummary(move);
    if (move.has_rework()) return AddRework(move);
    if (move.has_part()) {
      ASSIGN_OR_RETURN(history_.parts.emplace_back(),
                       task_.BlobAs<v1::Proposal>(move.part()));
      history_.part_start = move.part_end();
      history_.new_turn.reset();
      DropOutputBefore(history_.actions.size());
      StartConversation();
      return absl::OkStatus();
    }
    const bool by_model = move.mode() == v1::MODE_MODEL;
    if (by_model && move.call_index() == 0)
      RETURN_IF_ERROR(StartTurn(*trail_.Find(commit.parents(1))));
    Action action;
    ASSIGN_OR_RETURN(action.decision, ReadDecision(task_, move));
    action.fixed = !by_model && IsFixedStep(history_.chore, action.decision);
    if (by_model && !history_.lacks_turns && !history_.turns.empty()) {
      const size_t count = ++history_.turns.back().action_count;
      // A turn is unusable only if all of its calls are.
      if (!move.has_unusable()) history_.unusable_turns_in_a_row = 0;
      if (move.has_unusable() && count == 1) {
        action.warning =
            WarningAfterUnusableReply(++history_.unusable_turns_in_a_row);
      }
    }
    history_.actions.push_back(std::move(action));
    return absl::OkStatus();
  }

  // It is the result of the latest action, which is the model's `finish`.
  absl::Status AddRework(const v1::Move& move) {
    ASSIGN_OR_RETURN(const std::string text, task_.Blob(move.rework()));
    const size_t end = std::min(text.find(kEndOfAdvice), text.size());
    Action& action = history_.actions.back();
    action.ending = text.substr(0, end);
    action.output =
        Excerpt(absl::ClippedSubstr(text, end + kEndOfAdvice.size()));
    action.warning = WarningAfterStep(history_.limits, history_.spent,
                                      history_.last_call, {});
    if (!history_.turns.empty())
      history_.withdrawn = LastAccount(history_, history_.turns.back());
    return absl::OkStatus();
  }

  absl::Status StartTurn(const Record& reply) {
    if (!IsKnown(reply.id)) {
      history_.new_turn.reset();
      RETURN_IF_ERROR(ReadNewTurn(reply));
    }
    std::optional<Turn> turn = std::exchange(history_.new_turn, std::nullopt);
    history_.lacks_turns |= !turn;
    if (!turn) return absl::OkStatus();
    if (!turn->words.empty()) history_.last_words = turn->words;
    turn->first_action = history_.actions.size();
    history_.turns.push_back(*std::move(turn));
    return absl::OkStatus();
  }

  absl::Status AddSummary(const v1::Move& move) {
    const v1::Summary& summary = move.summary();
    ASSIGN_OR_RETURN(history_.summary, task_.Blob(summary.text()));
    if (const absl::string_view text = history_.summary;
        move.mode() == v1::MODE_MODEL) {
      history_.notes =
          std::string(text.substr(0, text.find(kLatestWorkHeading)));
    }
    std::deque<Turn>& turns = history_.turns;
    while (turns.size() > summary.kept_turns()) turns.pop_front();
    for (Turn& turn : turns) turn.counted_tokens = 0;
    DropOutputBefore(turns.empty() ? history_.actions.size()
                                   : turns.front().first_action);
    history_.lacks_turns = false;
    history_.new_turn.reset();
    return absl::OkStatus();
  }

  void DropOutputBefore(size_t end) {
    for (size_t& i = history_.first_action_shown; i < end; ++i) {
      Action& action = history_.actions[i];
      if (action.fixed) continue;
      action.output = action.errors = {};
      action.blocks = {};
    }
  }

  // `result` is empty for an interruption.
  absl::Status AddOutcome(const StepRecords& step,
                          const v1::StepResult& result) {
    Action& action = history_.actions.back();
    action.step = step.intent->commit.step_intent().number();
    const bool interrupted = step.interruption != nullptr;
    action.outcome = interrupted ? v1::OUTCOME_INTERRUPTED : result.outcome();
    action.succeeded = !interrupted && step.succeeded();
    action.exit_code = result.exit_code();
    action.signal = result.signal();
    action.ending = action.outcome == v1::OUTCOME_EXITED
                        ? absl::StrCat("exited with code ", result.exit_code())
                        : "ended: " + NameOf(action.outcome);
    if (action.outcome == v1::OUTCOME_TIMED_OUT) {
      absl::StrAppend(
          &action.ending, " after ",
          step.start->commit.step_start().limits().timeout_ms() / 1000, " s");
    }
    if (interrupted) return absl::OkStatus();

    ASSIGN_OR_RETURN(action.blocks, ReadBlocks(task_, step));
    ASSIGN_OR_RETURN(const std::string error, task_.Blob(result.error()));
    if (!error.empty()) absl::StrAppend(&action.ending, " (", error, ")");
    ASSIGN_OR_RETURN(std::string output, task_.OutputText(result.stdout()));
    ASSIGN_OR_RETURN(const std::string errors,
                     task_.OutputText(result.stderr()));
    action.output = Excerpt(output);
    action.errors = Excerpt(errors);
    const v1::Tool* tool = FindTool(history_.chore, action.decision.tool);
    if (tool != nullptr && tool->reports()) {
      action.report = std::move(output);
    } else if (tool != nullptr &&
               tool->trial() != v1::Tool::TRIAL_UNSPECIFIED) {
      action.last_output = LastLines(output);
    }
    if (step.start->commit.step_start().observes() == v1::OBSERVATION_AFTER) {
      ASSIGN_OR_RETURN(history_.behaviour, Behaviour::Read(task_));
    }
    if (action.outcome == v1::OUTCOME_INTERRUPTED) return absl::OkStatus();
    history_.spent.set_steps(history_.spent.steps() + 1);
    if (action.fixed) return absl::OkStatus();
    history_.calls.push_back(
        {action.decision.CallKey(), ResultKey(action), action.succeeded});
    action.warning = WarningAfterStep(history_.limits, history_.spent,
                                      history_.last_call, history_.calls);
    return absl::OkStatus();
  }

  TaskReader& task_;
  const Trail& trail_;
  History& history_;
};

}  // namespace

absl::Status History::Update(TaskReader& task, bool for_model,
                             std::unique_ptr<History>& history) {
  if (!history) {
    ASSIGN_OR_RETURN(History first, ReadSubmission(task, for_model));
    history = std::make_unique<History>(std::move(first));
  }
  absl::Status status = HistoryReader(task, *history).CatchUp();
  if (status.ok() && for_model && !history->briefing) {
    absl::StatusOr<Briefing> briefing = Briefing::Read(task);
    status = briefing.status();
    if (status.ok()) history->briefing = *std::move(briefing);
  }
  if (!status.ok()) history.reset();
  return status;
}

bool History::has_plan() const {
  return std::ranges::any_of(actions, [](const Action& action) {
    return action.decision.kind == v1::Move::kPlan;
  });
}

std::string Decision::CallKey() const {
  return HashId({tool, "\n", DumpJson(ParseJson(content).value_or(Json()))});
}

}  // namespace agentvault::planner
