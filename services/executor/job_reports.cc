#include "services/executor/job_reports.h"

#include <algorithm>
#include <utility>

#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"

namespace agentvault::executor {
namespace {

constexpr int kMaxChecks = 16;
// Under the ledger's limit for one append, with the step's output.
constexpr size_t kMaxStoredReportBytes = size_t{8} << 20;

std::string TakeOutput(Transcript& transcript) {
  if (transcript.finished.ok()) transcript.finished->clear_stdout();
  return std::exchange(transcript.output, {});
}

}  // namespace

bool ExitedWithZero(const Transcript& transcript) {
  const absl::StatusOr<warden::Finished>& end = transcript.finished;
  return end.ok() && end->cause() == warden::Finished::CAUSE_ENDED &&
         end->has_exit_code() && end->exit_code() == 0 &&
         !end->disk_limit_exceeded();
}

absl::StatusOr<v1::SetupPlan> TakePlan(Transcript& transcript) {
  const std::string text = TakeOutput(transcript);
  if (text.size() >= kMaxJobReportBytes) {
    return Invalid("its manifests and lock files exceed the limit of ",
                   kMaxJobReportBytes >> 20, " MiB");
  }
  ASSIGN_OR_RETURN(v1::SetupPlan plan, ParseJsonAs<v1::SetupPlan>(text));
  if (plan.checks_size() > kMaxChecks)
    return Invalid("it has more than ", kMaxChecks, " checks");
  for (const v1::CheckCommand& check : plan.checks()) {
    if (!IsName(check.name()))
      return Invalid("'", OneLine(check.name()), "' is not a check's name");
  }
  return plan;
}

void TakeTestReport(Transcript& transcript, StepProducts& products) {
  const std::string text = TakeOutput(transcript);
  if (!transcript.finished.ok() ||
      transcript.finished->cause() == warden::Finished::CAUSE_KILLED) {
    return;
  }
  absl::StatusOr<v1::TestReport> report =
      text.size() > kMaxStoredReportBytes ? Invalid("too large")
                                          : ParseJsonAs<v1::TestReport>(text);
  v1::JobResult& job = products.job.emplace();
  if (transcript.finished->cause() == warden::Finished::CAUSE_TIMED_OUT) {
    job.set_status(v1::CHECK_STATUS_TIMED_OUT);
  } else if (report.ok() && !report->not_run().empty()) {
    job.set_status(v1::CHECK_STATUS_NOT_RUN);
  } else {
    // With no report, the check has killed its runner, or written over it.
    job.set_status(report.ok() && ExitedWithZero(transcript)
                       ? v1::CHECK_STATUS_PASSED
                       : v1::CHECK_STATUS_FAILED);
  }
  if (!report.ok()) return;
  job.mutable_tests()->set_passed(report->passed_size());
  job.mutable_tests()->set_failed(report->failed_size());
  job.mutable_tests()->set_skipped(report->skipped_size());
  products.report = ToStoredJson(*report);
}

bool PatchIsByFixedSteps(const Trail& trail, const v1::Chore& chore) {
  return std::ranges::all_of(trail.live_steps(), [&](const StepRecords& step) {
    const v1::Move& move = step.cause->commit.move();
    if (!move.has_call()) return true;
    const v1::Tool* tool = FindTool(chore, move.call().tool());
    if (tool == nullptr || tool->calls_model()) return false;
    // A tool with no parameters leaves a model nothing to say.
    return move.mode() != v1::MODE_MODEL || tool->read_only() ||
           (tool->parameters().empty() && tool->mcp_server().empty());
  });
}

absl::StatusOr<std::set<std::string>> ChosenRecipes(TaskReader& task,
                                                    const v1::Chore& chore) {
  std::set<std::string> hashes;
  for (const StepRecords& step : task.trail().live_steps()) {
    const v1::Move& move = step.cause->commit.move();
    // From then on, a model may have changed the files.
    if (move.mode() == v1::MODE_MODEL) break;
    const v1::Tool* tool = FindTool(chore, move.call().tool());
    if (tool == nullptr) continue;
    if (tool->calls_model()) break;
    if (!tool->reports() || !step.succeeded()) continue;
    ASSIGN_OR_RETURN(
        const std::string output,
        task.OutputText(step.result->commit.step_result().stdout()));
    if (const auto report = ParseJsonAs<v1::Proposal>(output); report.ok())
      hashes.insert(report->chosen_recipe());
  }
  return hashes;
}

}  // namespace agentvault::executor
