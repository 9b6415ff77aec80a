#include "lib/task/task_view.h"

#include <optional>
#include <utility>
#include <vector>

#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/config/credentials.h"
#include "lib/task/blocks.h"
#include "lib/task/budget.h"
#include "lib/task/checks.h"
#include "lib/task/jobs.h"
#include "lib/task/proof.h"
#include "lib/task/proposal.h"
#include "lib/task/timeline.h"

namespace agentvault {
namespace {

absl::StatusOr<std::string> TextOfBlob(TaskReader& task,
                                       const v1::BlobRef& blob) {
  ASSIGN_OR_RETURN(const std::string bytes, task.Blob(blob));
  return ToUtf8(bytes);
}

// As a shell and `timeout` would give it.
std::optional<uint32_t> ExitCodeOf(const v1::StepResult& result) {
  if (result.outcome() == v1::OUTCOME_TIMED_OUT) return 124;
  if (result.outcome() == v1::OUTCOME_REFUSED) return 126;
  if (result.has_signal()) return 128 + result.signal();
  if (result.has_exit_code()) return result.exit_code();
  return std::nullopt;
}

// Or each title would cost a call.
void ReadTitlesAhead(TaskReader& task) {
  std::vector<v1::BlobRef> titles;
  for (const StepRecords& step : task.trail().steps()) {
    titles.push_back(step.cause->commit.move().call().title());
  }
  task.ReadAhead(titles);
}

absl::StatusOr<v1::Step> ViewStep(TaskReader& task,
                                  const StepRecords& records) {
  v1::Step step;
  step.set_number(records.intent->commit.step_intent().number());
  step.set_tool(records.cause->commit.move().call().tool());
  step.set_outcome(records.outcome());
  if (records.is_job()) *step.mutable_job() = records.job();
  step.set_programs(records.programs);
  step.set_gap(DescribeGap(task.trail(), records));
  ASSIGN_OR_RETURN(*step.mutable_title(), StepTitle(task, records));
  if (records.start != nullptr) {
    *step.mutable_start() = records.start->commit.step_start();
  }
  if (records.result != nullptr) {
    *step.mutable_result() = records.result->commit.step_result();
    if (const auto code = ExitCodeOf(step.result())) step.set_exit_code(*code);
  }
  ASSIGN_OR_RETURN(
      *step.mutable_error(),
      TextOfBlob(task,
                 records.interruption != nullptr
                     ? records.interruption->commit.interruption().reason()
                     : step.result().error()));
  return step;
}

absl::Status AddAgentsWork(TaskReader& task, v1::Task& view) {
  const v1::BlobRef* latest_plan = &v1::BlobRef::default_instance();
  for (const Record& record : task.trail().records()) {
    const v1::Move& move = record.commit.move();
    // Fixed moves only come before, or end, a model's work.
    if (record.commit.has_move() && view.mode() != v1::MODE_MODEL)
      view.set_mode(move.mode());
    if (record.commit.has_cancellation()) {
      view.set_superseded_by(record.commit.cancellation().superseded_by());
    }
    if (move.has_plan()) latest_plan = &move.plan();
  }
  if (latest_plan->size() > 0) {
    ASSIGN_OR_RETURN(const auto plan, task.BlobAs<v1::Plan>(*latest_plan));
    for (const v1::PlannedStep& step : plan.steps()) {
      view.add_plan(step.title());
    }
  }
  if (const Record* proposal = task.trail().proposal()) {
    ASSIGN_OR_RETURN(*view.mutable_proposal(), ReadProposal(task));
    ASSIGN_OR_RETURN(const std::string patch,
                     task.Blob(proposal->commit.proposal().patch()));
    view.mutable_proposal()->set_patch(ToUtf8(patch));
    if (!IsUtf8(patch)) view.set_exact_patch(patch);
    const v1::Audit& audit = task.trail().audit()->commit.audit();
    ASSIGN_OR_RETURN(*view.mutable_audit(),
                     task.BlobAs<v1::AuditReport>(audit.report()));
    // It outlives an erasure.
    view.mutable_audit()->set_verdict(audit.verdict());
  }
  return absl::OkStatus();
}

absl::Status AddSource(TaskReader& task, v1::Task& view) {
  const v1::Source& source = task.trail().submission().source();
  view.set_commit(source.commit());
  view.set_merge_base(source.merge_base());
  if (source.has_destination()) {
    ASSIGN_OR_RETURN(*view.mutable_destination(),
                     task.BlobAs<v1::Destination>(source.destination()));
  }
  return absl::OkStatus();
}

absl::Status AddChecks(TaskReader& task, v1::Task& view) {
  const Trail& trail = task.trail();
  const Jobs jobs(trail);
  if (const StepRecords* plan = jobs.Plan(trail.submission().agent().plan_only()
                                              ? v1::Job::TREE_AGENT
                                              : v1::Job::TREE_BASE)) {
    ASSIGN_OR_RETURN(*view.mutable_setup(),
                     task.BlobAs<v1::SetupPlan>(plan->job_result().report()));
  }
  ASSIGN_OR_RETURN(const v1::CheckResults results, ReadRecordedChecks(task));
  *view.mutable_checks() = results.checks();
  view.set_setup_error(results.setup_error());
  if (trail.proposal() != nullptr &&
      trail.proposal()->commit.proposal().has_patch()) {
    *view.mutable_proof() = ProofOf(results, view.audit());
  }
  return absl::OkStatus();
}

absl::Status AddGate(TaskReader& task, v1::Task& view) {
  const Trail& trail = task.trail();
  if (trail.proposal() == nullptr) return absl::OkStatus();
  const v1::ProposalRecord& proposal = trail.proposal()->commit.proposal();
  view.set_receipt_hash(trail.ReceiptHash());
  ASSIGN_OR_RETURN(*view.mutable_withheld(),
                   TextOfBlob(task, proposal.withheld()));
  if (const v1::StepResult* made = trail.patch_result();
      made != nullptr && made->patch_held()) {
    view.set_withheld("its patch holds a secret");
  }
  if (proposal.has_tree_diff()) {
    ASSIGN_OR_RETURN(*view.mutable_tree_diff(),
                     task.BlobAs<v1::TreeDiff>(proposal.tree_diff()));
  }
  if (const Record* decided =
          trail.rejection() != nullptr ? trail.rejection() : trail.approval()) {
    const v1::Approval& yes = decided->commit.approval();
    const v1::Rejection& no = decided->commit.rejection();
    v1::Decision& decision = *view.mutable_decision();
    decision.set_approved(decided->commit.has_approval());
    decision.set_by(decision.approved() ? yes.approved_by() : no.rejected_by());
    decision.set_signed_by(yes.signature().name());
    decision.set_time(decided->commit.time());
    ASSIGN_OR_RETURN(
        *decision.mutable_note(),
        TextOfBlob(task, decision.approved() ? yes.note() : no.note()));
  }
  if (trail.publication() != nullptr) view.mutable_publication();
  if (trail.delivery() == nullptr) return absl::OkStatus();
  const v1::PublicationResult& result =
      trail.delivery()->commit.publication_result();
  v1::Delivery& delivery = *view.mutable_publication();
  delivery.set_outcome(result.outcome());
  delivery.set_commit(result.commit());
  ASSIGN_OR_RETURN(*delivery.mutable_detail(),
                   TextOfBlob(task, result.detail()));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> StepTitle(TaskReader& task,
                                      const StepRecords& step) {
  if (step.makes_patch()) return kPatchStepTitle;
  if (step.is_job()) return JobTitle(task.trail(), step);
  if (!task.trail().is_exec()) {
    return TextOfBlob(task, step.cause->commit.move().call().title());
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> command, task.ExecCommand());
  return OneLine(ShellJoin(command), 100);
}

absl::StatusOr<v1::Task> ViewTask(TaskReader& task) {
  const Trail& trail = task.trail();
  v1::Task view;
  view.set_task_id(task.task_id());
  view.set_state(trail.state());
  view.set_erased(trail.has_erasure());
  view.set_chore(trail.submission().chore_name());
  view.set_agent(trail.submission().agent().name());
  view.set_submitter(trail.submission().submitter());
  view.set_create_time(trail.first().commit.time());
  ASSIGN_OR_RETURN(*view.mutable_task(),
                   TextOfBlob(task, trail.submission().task()));
  if (const Record* seal = trail.seal()) {
    view.set_end_time(seal->commit.time());
    ASSIGN_OR_RETURN(*view.mutable_error(),
                     TextOfBlob(task, seal->commit.seal().error()));
  }
  ReadTitlesAhead(task);
  for (const StepRecords& step : trail.steps()) {
    ASSIGN_OR_RETURN(*view.add_steps(), ViewStep(task, step));
    ASSIGN_OR_RETURN(const std::vector<v1::Block> blocks,
                     ReadBlocks(task, step));
    view.mutable_blocks()->Add(blocks.begin(), blocks.end());
  }
  if (trail.exec_step() != nullptr) {
    const v1::Step& step = *view.steps().rbegin();
    view.set_outcome(step.outcome());
    if (step.has_exit_code()) view.set_exit_code(step.exit_code());
  }
  view.set_rerun_of(trail.submission().rerun_of());
  *view.mutable_spent() = trail.spent();
  view.set_cost_unknown(IsCostUnknown(trail.spent()));
  RETURN_IF_ERROR(AddSource(task, view));
  RETURN_IF_ERROR(AddAgentsWork(task, view));
  RETURN_IF_ERROR(AddChecks(task, view));
  RETURN_IF_ERROR(AddGate(task, view));
  return view;
}

void KeepTestNames(int most, v1::Check& check) {
  for (auto* names :
       {check.mutable_newly_passing(), check.mutable_newly_failing(),
        check.mutable_still_failing(), check.mutable_no_longer_run(),
        check.mutable_flaky(), check.mutable_fixed(),
        check.mutable_fail_without_fix(), check.mutable_pass_without_fix()}) {
    if (names->size() > most) names->DeleteSubrange(most, names->size() - most);
  }
}

void MakeBrief(v1::Task& view) {
  constexpr size_t kBriefBytes = 400;
  const auto cut = [](std::string& text) {
    text = ToUtf8(MaskCredentials(text).substr(0, kBriefBytes));
  };
  view.clear_steps();
  view.clear_setup();
  for (v1::Check& check : *view.mutable_checks()) KeepTestNames(0, check);
  view.clear_tree_diff();
  view.clear_exact_patch();
  cut(*view.mutable_task());
  if (!view.has_proposal()) return;
  v1::Proposal& proposal = *view.mutable_proposal();
  proposal.clear_patch();
  cut(*proposal.mutable_summary());
  for (v1::Finding& finding : *proposal.mutable_findings()) {
    finding.clear_message();
    if (finding.has_reproduction()) finding.mutable_reproduction()->Clear();
    finding.clear_suggestion();
  }
}

absl::Status AddExecOutput(TaskReader& task, v1::Task& view) {
  if (view.outcome() == v1::OUTCOME_UNSPECIFIED) return absl::OkStatus();
  const v1::StepResult& result = view.steps().rbegin()->result();
  ASSIGN_OR_RETURN(*view.mutable_stdout(), task.Blob(result.stdout().kept()));
  ASSIGN_OR_RETURN(*view.mutable_stderr(), task.Blob(result.stderr().kept()));
  return absl::OkStatus();
}

}  // namespace agentvault
