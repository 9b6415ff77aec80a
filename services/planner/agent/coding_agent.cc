#include "services/planner/agent/coding_agent.h"

#include <ranges>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "lib/base/proto_json.h"
#include "lib/base/regex.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/config/credentials.h"
#include "lib/task/checks.h"
#include "lib/task/jobs.h"
#include "services/planner/agent/agents_prompt.h"
#include "services/planner/agent/proposal.h"
#include "services/planner/api/prose.h"
#include "services/planner/llm/model_calls.h"

namespace agentvault::planner {
namespace {

// Further back, the model's words no longer describe the work.
constexpr int kRepliesSearched = 20;
constexpr size_t kMaxAccountBytes = 16'000;

// What the relay saw of a run. It is the same for every agent, and an agent
// that fails may still exit with 0.
struct LastReplies {
  // The latest text of the model's.
  std::string words;
  // Why the latest run's last call had no whole answer, if it had none.
  std::string failure = "it never called the model";
};

absl::StatusOr<LastReplies> ReadLastReplies(TaskReader& task,
                                            const v1::Agent& agent,
                                            uint32_t latest_run) {
  const Trail& trail = task.trail();
  LastReplies last;
  int searched = 0;
  for (const Record& record : std::views::reverse(trail.records())) {
    if (record.commit.has_restart() || searched == kRepliesSearched) break;
    if (!record.commit.has_model_reply()) continue;
    const StepRecords* step =
        trail.FindStep(trail.Find(record.commit.parents(0))->commit.parents(0));
    if (step == nullptr) continue;
    ASSIGN_OR_RETURN(const RecordedReply call, ReadRecordedReply(task, record));
    const Reply& reply = call.reply;
    if (searched++ == 0 && step->number() == latest_run) {
      last.failure = call.record.http_status() == 0 ? OneLine(call.body, 500)
                                                    : reply.complaint;
      if (last.failure.empty() && reply.answer.end != Answer::End::kWhole)
        last.failure = "the model's last reply was cut off, empty or a refusal";
    }
    last.words = Prose::Of(reply.answer.turn.text).text;
    if (!agent.summary_omits().empty())
      RE2::GlobalReplace(&last.words, agent.summary_omits(), "");
    absl::StripAsciiWhitespace(&last.words);
    if (!last.words.empty()) break;
  }
  last.words = Abridge(MaskCredentials(last.words), kMaxAccountBytes);
  return last;
}

v1::Proposal AccountIn(std::string words) {
  static const LazyRE2 kTitle = {
      R"((?im)^[#* ]*title[* ]*:[* ]*(\S.*?)[* ]*(?:\n|\z))"};
  v1::Proposal account;
  if (std::string title; RE2::PartialMatch(words, *kTitle, &title)) {
    account.set_title(OneLine(absl::StripAsciiWhitespace(title)));
    RE2::Replace(&words, *kTitle, "");
  }
  account.set_summary(ToUtf8(absl::StripAsciiWhitespace(words)));
  return account;
}

// The relay refused a call for the budget, or the record of programs was full.
std::optional<Stop> LimitThatEnded(const Action& run) {
  for (const v1::Block& block : run.blocks) {
    if (block.class_() == v1::BLOCK_CLASS_RESOURCE_EXHAUSTION &&
        block.source() == v1::BLOCK_SOURCE_POLICY) {
      return Stop{v1::Gap::REASON_BUDGET, block.detail()};
    }
  }
  return std::nullopt;
}

// Nothing if the agent came to the end of its work.
std::optional<Stop> WhyUnfinished(const Trail& trail, const Action& run,
                                  const std::string& failure) {
  const std::string& name = run.decision.tool;
  if (run.outcome == v1::OUTCOME_TIMED_OUT) {
    const uint64_t ms = trail.steps()[run.step - 1]
                            .start->commit.step_start()
                            .limits()
                            .timeout_ms();
    const bool is_budget = ParseJsonAs<v1::AgentRun>(run.decision.content)
                               .value_or(v1::AgentRun())
                               .time_ms() == ms;
    return Stop{
        is_budget ? v1::Gap::REASON_BUDGET : v1::Gap::REASON_STOPPED,
        absl::StrCat(name, " reached its time limit of ",
                     absl::FormatDuration(absl::Milliseconds(ms)),
                     is_budget ? ", which the task's budget sets"
                               : ", which [agents] in policy.toml sets")};
  }
  if (run.succeeded && failure.empty()) return std::nullopt;
  std::string why = absl::StrCat(name, " ", run.ending);
  if (run.outcome == v1::OUTCOME_EXITED && !failure.empty())
    absl::StrAppend(&why, ", and ", failure);
  if (!run.succeeded && !run.errors.empty()) {
    const std::string errors(absl::StripAsciiWhitespace(run.errors.Show(1000)));
    absl::StrAppend(&why, ". It last wrote: ",
                    OneLine(errors.substr(errors.rfind('\n') + 1)));
  }
  return Stop{v1::Gap::REASON_STOPPED, why};
}

// The first check that runs tests, or "".
absl::StatusOr<std::string> TestCommand(TaskReader& task) {
  const StepRecords* step = Jobs(task.trail()).Plan(v1::Job::TREE_BASE);
  if (step == nullptr) return "";
  ASSIGN_OR_RETURN(const auto plan,
                   task.BlobAs<v1::SetupPlan>(step->job_result().report()));
  const auto test =
      std::ranges::find_if(plan.checks(), &v1::CheckCommand::runs_tests);
  return test == plan.checks().end() ? "" : test->command();
}

// OK if the agent is installed, and can use the model.
absl::Status CheckCanRun(TaskReader& task, const v1::Agent& agent,
                         const LlmSettings& settings) {
  const Jobs jobs(task.trail());
  if (jobs.FailedSetup(v1::Job::TREE_AGENT) != nullptr ||
      jobs.Plan(v1::Job::TREE_AGENT) == nullptr) {
    ASSIGN_OR_RETURN(const v1::CheckResults results, ReadChecks(task));
    return Precondition(agent.name(), " could not be installed. ",
                        results.setup_error());
  }
  return CheckModelFor(agent.name(), agent.api(), settings);
}

}  // namespace

absl::Status CheckModelFor(const std::string& agent, v1::ModelApi api,
                           const LlmSettings& settings) {
  if (settings.url.empty()) {
    return Precondition(OneLine(agent),
                        " needs a model, and none is "
                        "configured; set AGENT_VAULT_LLM_URL and "
                        "AGENT_VAULT_LLM_MODEL");
  }
  if (api == ToRecorded(settings.api)) return absl::OkStatus();
  return Precondition(
      OneLine(agent), " speaks the API '", NameOf(api),
      "', but the configured provider's is '", NameOf(ToRecorded(settings.api)),
      "'; choose another agent or, if the provider serves both, set "
      "AGENT_VAULT_LLM_API=",
      NameOf(api));
}

absl::StatusOr<Decision> DirectAgent(TaskReader& task, const History& history,
                                     const LlmSettings& settings,
                                     std::optional<Stop> stop) {
  const Trail& trail = task.trail();
  ASSIGN_OR_RETURN(const v1::Agent agent, task.Agent());
  const Action* last =
      history.actions.empty() ? nullptr : &history.actions.back();
  ASSIGN_OR_RETURN(const LastReplies replies,
                   ReadLastReplies(task, agent, last ? last->step : 0));
  const v1::Proposal account = AccountIn(replies.words);

  if (last != nullptr && last->decision.kind == v1::Move::kCall) {
    if (const auto limit = LimitThatEnded(*last))
      return CutShort(history, *limit, account);
    if (!trail.steps()[last->step - 1].was_cut_off()) {
      const auto why = WhyUnfinished(trail, *last, replies.failure);
      return why ? CutShort(history, *why, account)
                 : Conclude(history, account);
    }
  }
  if (!stop) stop = StopForInterruptedAgent(trail);
  if (!stop) stop = StopBeforeModelCall(trail);
  if (stop) return CutShort(history, *stop, account);
  const absl::Status can_run = CheckCanRun(task, agent, settings);
  if (absl::IsFailedPrecondition(can_run)) {
    const std::string why(can_run.message());
    if (last == nullptr) return Decision{v1::Move::kGiveUp, why};
    return CutShort(history, {v1::Gap::REASON_STOPPED, why}, account);
  }
  RETURN_IF_ERROR(can_run);

  v1::AgentRun run;
  run.set_prompt(ToUtf8(AgentsPrompt(history, replies.words)));
  run.set_model(settings.model);
  run.set_context_tokens(settings.context_tokens);
  ASSIGN_OR_RETURN(*run.mutable_test(), TestCommand(task));
  run.set_time_ms(TimeLeftForAgent(trail));
  return Decision{v1::Move::kCall, ToStoredJson(run), agent.name(),
                  absl::StrCat(last == nullptr ? "run " : "go on with ",
                               agent.name(), " ", agent.version())};
}

}  // namespace agentvault::planner
