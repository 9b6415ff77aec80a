#include "lib/task/budget.h"

#include "absl/strings/str_format.h"
#include "lib/base/time.h"

namespace agentvault {
namespace {

uint64_t MillisBetween(const Record& first, const Record& last) {
  const absl::StatusOr<absl::Time> from = ParseTimestamp(first.commit.time());
  const absl::StatusOr<absl::Time> to = ParseTimestamp(last.commit.time());
  return from.ok() && to.ok() && *to > *from
             ? absl::ToInt64Milliseconds(*to - *from)
             : 0;
}

}  // namespace

v1::Budget CostOf(const v1::Commit& commit, const Trail& trail) {
  const v1::ModelReply& reply = commit.model_reply();
  v1::Budget cost;
  cost.set_tokens(reply.prompt_tokens() + reply.completion_tokens());
  cost.set_cost_micros(reply.cost_micros());
  // An agent of the user's own waits for the model within its step's time.
  if (commit.has_model_reply() &&
      trail.FindStep(trail.Find(commit.parents(0))->commit.parents(0)) ==
          nullptr) {
    cost.set_time_ms(reply.duration_ms());
  }
  if (!commit.has_step_result() && !commit.has_interruption()) return cost;
  const StepRecords& step = *trail.FindStep(*commit.parents().rbegin());
  if (commit.has_interruption()) {
    // With no result, a coding agent is known to have run until its last
    // record.
    if (step.result == nullptr && step.latest_programs != nullptr)
      cost.set_time_ms(MillisBetween(*step.start, *step.latest_programs));
  } else if (commit.step_result().outcome() == v1::OUTCOME_INTERRUPTED) {
    if (trail.RunsAgent(step))
      cost.set_time_ms(commit.step_result().usage().wall_ms());
  } else if (!step.makes_patch()) {
    if (!step.is_job()) cost.set_steps(1);
    cost.set_time_ms(commit.step_result().usage().wall_ms());
  }
  return cost;
}

void AddTo(v1::Budget& total, const v1::Budget& more) {
  total.set_steps(total.steps() + more.steps());
  total.set_tokens(total.tokens() + more.tokens());
  total.set_cost_micros(total.cost_micros() + more.cost_micros());
  total.set_time_ms(total.time_ms() + more.time_ms());
}

bool IsCostUnknown(const v1::Budget& spent) {
  return spent.tokens() > 0 && spent.cost_micros() == 0;
}

std::string FormatCost(uint64_t micros) {
  return absl::StrFormat("$%.*f", micros > 0 && micros < 10'000 ? 4 : 2,
                         static_cast<double>(micros) / 1e6);
}

}  // namespace agentvault
