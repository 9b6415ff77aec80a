#include "lib/task/stop_rules.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "lib/base/text.h"
#include "lib/task/budget.h"

namespace agentvault {
namespace {

constexpr int kMaxRetries = 3;
// A loop is a cycle of up to this many calls that keep giving the same results.
constexpr size_t kLongestCycle = 3;
constexpr int kMaxReworks = 3;
constexpr uint64_t kMaxAgentCalls = 5000;
// To look, to edit, to test and to finish, and then the audit's.
constexpr double kCallsInARework = 5;
// Each takes the window to three fifths.
constexpr int kMaxShrinks = 5;
// Steps beyond a chore's limit that the gateway allows, since the planner does
// not count interrupted ones.
constexpr size_t kMaxInterruptions = 20;

struct BudgetPart {
  uint64_t (v1::Budget::*amount)() const;
  std::string (*format)(uint64_t);
};
constexpr BudgetPart kSteps = {
    &v1::Budget::steps, [](uint64_t count) { return Plural(count, "step"); }};
constexpr BudgetPart kTokens = {
    &v1::Budget::tokens, [](uint64_t count) { return Plural(count, "token"); }};
constexpr BudgetPart kMoney = {&v1::Budget::cost_micros, FormatCost};
constexpr BudgetPart kTime = {
    &v1::Budget::time_ms,
    [](uint64_t ms) { return absl::FormatDuration(absl::Milliseconds(ms)); }};
// What a call to the model uses.
constexpr std::array kModelParts = {kTime, kMoney, kTokens};
constexpr std::array kAllParts = {kTime, kMoney, kTokens, kSteps};

// Stops if a part is spent, or would be passed by `calls` times `next`. A limit
// of 0 is no limit.
std::optional<Stop> CheckBudget(absl::string_view whose,
                                std::span<const BudgetPart> parts,
                                const v1::Budget& limits,
                                const v1::Budget& spent,
                                const v1::Budget& next = {}, double calls = 0) {
  for (const auto& [amount, format] : parts) {
    const uint64_t limit = (limits.*amount)();
    const uint64_t used = (spent.*amount)();
    const auto more =
        static_cast<uint64_t>(calls * static_cast<double>((next.*amount)()));
    if (limit > 0 && (used >= limit || used + more > limit)) {
      return Stop{
          v1::Gap::REASON_BUDGET,
          absl::StrCat(whose, " budget of ", format(limit), " is spent")};
    }
  }
  return std::nullopt;
}

v1::Budget CostOfLastCall(const Trail& trail) {
  for (const Record& record : std::views::reverse(trail.records())) {
    if (record.commit.model_reply().prompt_tokens() > 0)
      return CostOf(record.commit, trail);
  }
  return {};
}

// The length of a cycle that `calls` end with `rounds` of, or 0.
size_t CycleAtEnd(std::span<const PastCall> calls, size_t rounds) {
  for (size_t length = 1;
       length <= kLongestCycle && length * rounds <= calls.size(); ++length) {
    const auto recent = calls.last(length * rounds);
    if (std::ranges::equal(recent.subspan(length),
                           recent.first(recent.size() - length),
                           [](const PastCall& a, const PastCall& b) {
                             return a.key == b.key && a.result == b.result;
                           })) {
      return length;
    }
  }
  return 0;
}

Stop StepsAreSpent(const v1::Budget& limits) {
  return {v1::Gap::REASON_STOPPED,
          absl::StrCat("the task's budget of ", Plural(limits.steps(), "step"),
                       " is spent")};
}

// A call that the server rate-limited cost nothing, so up to `forgiven` of them
// are not counted.
uint32_t CountRelayedCalls(const Trail& trail, uint32_t forgiven) {
  const auto is_relayed = [&trail](const v1::Commit& request) {
    return request.has_model_request() &&
           trail.FindStep(request.parents(0)) != nullptr;
  };
  uint32_t made = 0;
  uint32_t rate_limited = 0;
  for (const Record& record : trail.records()) {
    const v1::Commit& commit = record.commit;
    if (is_relayed(commit)) ++made;
    if (commit.model_reply().http_status() == 429 &&
        is_relayed(trail.Find(commit.parents(0))->commit)) {
      ++rate_limited;
    }
  }
  return made - std::min(rate_limited, forgiven);
}

}  // namespace

v1::Budget LimitsOf(const Trail& trail, const v1::Chore& chore) {
  v1::Budget limits = trail.submission().budget();
  if (limits.steps() == 0 || limits.steps() > chore.max_steps())
    limits.set_steps(chore.max_steps());
  return limits;
}

std::optional<Stop> StopBeforeModelCall(const Trail& trail) {
  return CheckBudget("the task's", kModelParts, trail.submission().budget(),
                     trail.spent(), CostOfLastCall(trail), 1);
}

std::optional<Stop> StopWithLastTurn(const Trail& trail) {
  // With nothing done, there is nothing for a last turn to describe.
  if (!HasBegunWork(trail)) return StopBeforeModelCall(trail);
  // The half allows for the prompt's growth.
  return CheckBudget("the task's", kModelParts, trail.submission().budget(),
                     trail.spent(), CostOfLastCall(trail), 2.5);
}

std::optional<Stop> StopBeforeAudit(const Trail& trail) {
  return CheckBudget("the task's", kModelParts, trail.submission().budget(),
                     trail.spent());
}

std::optional<Stop> StopBeforeRelayedCall(const Trail& trail,
                                          const v1::Chore& chore) {
  if (std::optional<Stop> stop =
          CheckBudget("the task's", kAllParts, trail.submission().budget(),
                      trail.spent(), CostOfLastCall(trail), 1)) {
    return stop;
  }
  if (CountRelayedCalls(trail, chore.max_steps()) < chore.max_steps())
    return std::nullopt;
  return Stop{v1::Gap::REASON_STOPPED,
              absl::StrCat("the chore's ", chore.max_steps(),
                           " model calls are used up")};
}

std::optional<Stop> StopBeforeAgentsCall(const Trail& trail,
                                         const v1::Budget& prompt,
                                         const v1::Budget& under_way,
                                         uint64_t lost) {
  const v1::Budget& limits = trail.submission().budget();
  const uint64_t most = limits.steps() > 0
                            ? std::min(limits.steps(), kMaxAgentCalls)
                            : kMaxAgentCalls;
  if (trail.relayed_requests() >= most) {
    return Stop{v1::Gap::REASON_STOPPED,
                absl::StrCat("the task's budget of ",
                             Plural(most, "model call"), " is spent")};
  }
  const v1::Budget last = CostOfLastCall(trail);
  v1::Budget next = under_way;
  next.set_tokens(next.tokens() + (lost * last.tokens()) +
                  std::max(prompt.tokens(), last.tokens()));
  next.set_cost_micros(next.cost_micros() + (lost * last.cost_micros()) +
                       std::max(prompt.cost_micros(), last.cost_micros()));
  return CheckBudget("the task's", kModelParts, limits, trail.spent(), next, 1);
}

uint64_t TimeLeftForAgent(const Trail& trail) {
  const uint64_t limit = trail.submission().budget().time_ms();
  if (limit == 0) return 0;
  const uint64_t left = limit - std::min(limit, trail.spent().time_ms());
  return std::max<uint64_t>(left * 9 / 10'000, 1) * 1000;
}

std::optional<Stop> StopForInterruptedAgent(const Trail& trail) {
  if (std::ranges::count_if(trail.live_steps(), [&](const StepRecords& step) {
        return trail.RunsAgent(step) && step.was_cut_off();
      }) <= kMaxRetries) {
    return std::nullopt;
  }
  return Stop{v1::Gap::REASON_STOPPED, "the agent kept being interrupted"};
}

std::optional<Stop> StopBeforeCall(const Trail& trail, const v1::Chore& chore) {
  const v1::Budget limits = LimitsOf(trail, chore);
  // Steps that an outage interrupted, or that a restart undid, are not counted.
  const uint64_t steps =
      std::ranges::count_if(trail.live_steps(), [](const StepRecords& step) {
        return !step.is_job() && !step.makes_patch() &&
               step.interruption == nullptr &&
               step.outcome() != v1::OUTCOME_INTERRUPTED;
      });
  if (steps >= limits.steps()) return StepsAreSpent(limits);
  return CheckBudget("the task's", {&kTime, 1}, limits, trail.spent());
}

std::optional<Stop> LimitInSight(const v1::Budget& limits,
                                 const v1::Budget& spent,
                                 const v1::Budget& last_call) {
  if (spent.steps() >= limits.steps()) return StepsAreSpent(limits);
  for (const auto& [amount, format] : kAllParts) {
    const uint64_t limit = (limits.*amount)();
    const bool is_steps = amount == kSteps.amount;
    const uint64_t margin =
        std::max(limit / 10, is_steps ? 3 : 6 * (last_call.*amount)());
    if (limit == 0 || (spent.*amount)() + margin < limit) continue;
    return Stop{is_steps ? v1::Gap::REASON_STOPPED : v1::Gap::REASON_BUDGET,
                absl::StrCat("the task's budget of ", format(limit),
                             " is nearly spent")};
  }
  return std::nullopt;
}

std::optional<Stop> StopForLoop(std::span<const PastCall> calls,
                                const std::string& next) {
  const size_t length = CycleAtEnd(calls, kMaxRetries + 1);
  if (length == 0 || calls.last(length).front().key != next)
    return std::nullopt;
  return Stop{v1::Gap::REASON_STOPPED,
              length == 1 && !calls.back().succeeded
                  ? absl::StrCat("the same step failed in the same way after ",
                                 kMaxRetries, " retries")
                  : "the agent was repeating the same steps"};
}

std::optional<Stop> StopForUnusableReplies(int in_a_row,
                                           absl::string_view why) {
  if (in_a_row <= kMaxRetries) return std::nullopt;
  return Stop{v1::Gap::REASON_STOPPED,
              absl::StrCat("the model gave no usable reply in ", kMaxRetries,
                           " retries: ", OneLine(why))};
}

bool MayRework(const Trail& trail, const v1::Chore& chore) {
  const auto is_rework = [](const Record& record) {
    return record.commit.move().has_rework();
  };
  return std::ranges::count_if(trail.records(), is_rework) < kMaxReworks &&
         !StopBeforeCall(trail, chore) &&
         !CheckBudget("the task's", kModelParts, trail.submission().budget(),
                      trail.spent(), CostOfLastCall(trail), kCallsInARework);
}

bool CannotShrinkFurther(const Trail& trail) {
  int refusals = 0;
  for (const Record& record : std::views::reverse(trail.records())) {
    const v1::Move& move = record.commit.move();
    if (move.mode() == v1::MODE_MODEL && !move.has_summary()) break;
    if (record.commit.model_reply().context_too_long()) ++refusals;
  }
  return refusals > kMaxShrinks;
}

std::string WarningAfterStep(const v1::Budget& limits, const v1::Budget& spent,
                             const v1::Budget& last_call,
                             std::span<const PastCall> calls) {
  std::string warning;
  if (const std::optional<Stop> near = LimitInSight(limits, spent, last_call)) {
    const uint64_t left =
        limits.steps() - std::min(limits.steps(), spent.steps());
    warning = absl::StrCat(
        "Warning: ", near->message, ". ",
        near->reason == v1::Gap::REASON_BUDGET
            ? ""
            : absl::StrCat("You have ", Plural(left, "step"), " left. "),
        left == 0 ? "Call finish now" : "Call finish soon",
        ", and list whatever is not done under `skipped`.\n");
  }
  if (CycleAtEnd(calls, kMaxRetries) > 0) {
    warning +=
        "You are repeating the same steps with the same results. Try something "
        "else, or the task will be stopped.\n";
  }
  return warning;
}

std::string WarningAfterUnusableReply(int in_a_row) {
  return in_a_row < kMaxRetries
             ? ""
             : "If your next reply cannot be used, the task will be stopped.\n";
}

std::optional<Stop> StopForNightBudget(const v1::Budget& limit,
                                       const v1::Budget& spent) {
  return CheckBudget("the night's", kAllParts, limit, spent);
}

std::optional<Stop> StopBeforeStep(const Trail& trail, const v1::Chore& chore) {
  if (trail.pending_move()->commit.move().has_finish()) {
    if (std::ranges::count(trail.live_steps(), trail.pending_move(),
                           &StepRecords::cause) <= kMaxRetries) {
      return std::nullopt;
    }
    return Stop{v1::Gap::REASON_STOPPED,
                "the step that makes the patch kept being interrupted"};
  }
  // This holds even if the planner ignores the limit, or a step is interrupted
  // for ever.
  const size_t calls =
      std::ranges::count_if(trail.live_steps(), [](const StepRecords& step) {
        return step.cause->commit.move().has_call();
      });
  if (calls < chore.max_steps() + kMaxInterruptions) return std::nullopt;
  return Stop{v1::Gap::REASON_STOPPED,
              absl::StrCat("the task ran past the chore's ", chore.max_steps(),
                           " steps")};
}

std::optional<Stop> StopForRestarts(const Trail& trail) {
  const auto is_restart = [](const Record& record) {
    return record.commit.has_restart();
  };
  if (std::ranges::count_if(trail.records(), is_restart) <= kMaxRetries)
    return std::nullopt;
  return Stop{v1::Gap::REASON_STOPPED,
              "the task kept losing its executor, and its files with it"};
}

std::optional<Stop> StopForOutage(Clock::duration waited, Millis limit,
                                  absl::string_view error) {
  if (waited < limit) return std::nullopt;
  return Stop{
      v1::Gap::REASON_STOPPED,
      absl::StrCat("gave up after waiting ",
                   absl::FormatDuration(absl::FromChrono(limit)), ": ", error)};
}

bool HasBegunWork(const Trail& trail) {
  return std::ranges::any_of(trail.records(), [&trail](const Record& record) {
    const v1::Commit& commit = record.commit;
    return commit.move().has_part() ||
           (commit.has_step_start() &&
            !trail.FindStep(commit.parents(0))->is_job());
  });
}

}  // namespace agentvault
