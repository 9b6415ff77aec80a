#include "lib/audit/signed_checks.h"

#include <algorithm>
#include <vector>

#include "agentvault/v1/chore.pb.h"
#include "lib/audit/blob_checker.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/record/fault.h"
#include "lib/task/checks.h"
#include "lib/task/jobs.h"
#include "lib/task/proof.h"

namespace agentvault {
namespace {

// What a check says of its latest run on one tree.
struct ClaimedRun {
  uint32_t step;
  v1::CheckStatus status;
  const v1::TestCounts& tests;
};

bool IsSigned(const ClaimedRun& claim,
              const std::vector<const StepRecords*>& runs) {
  const v1::JobResult& result = runs.empty() ? v1::JobResult::default_instance()
                                             : runs.back()->job_result();
  return claim.step == (runs.empty() ? 0 : runs.back()->number()) &&
         ToStoredJson(claim.tests) == ToStoredJson(result.tests()) &&
         (claim.status != v1::CHECK_STATUS_PASSED ||
          result.status() == v1::CHECK_STATUS_PASSED);
}

template <typename Message>
absl::StatusOr<std::optional<Message>> FetchAs(LogReader& log,
                                               const std::string& task_id,
                                               const v1::BlobRef& blob) {
  if (blob.size() == 0) return std::nullopt;
  ASSIGN_OR_RETURN(const std::optional<std::string> text,
                   FetchBlob(log, task_id, blob));
  if (!text) return std::nullopt;
  ASSIGN_OR_RETURN(Message message, ParseJsonAs<Message>(*text));
  return message;
}

// The copy's account of a failed set-up is from output that a receipt may lack.
absl::Status CompareCopy(const Trail& trail, LogReader& log,
                         SignedChecks& found) {
  const Record& proposal = *trail.proposal();
  ASSIGN_OR_RETURN(
      std::optional<v1::CheckResults> copy,
      FetchAs<v1::CheckResults>(log, found.task_id,
                                proposal.commit.proposal().checks()));
  if (!copy) return absl::OkStatus();
  if (const absl::Status fits = CheckAgainstRuns(copy->checks(), trail);
      !fits.ok()) {
    return FaultIn(proposal, v1::Fault::KIND_BROKEN_LINK, fits.message());
  }
  copy->set_setup_error(found.results.setup_error());
  found.copy_differs =
      found.has_content && ToStoredJson(*copy) != ToStoredJson(found.results);
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckAgainstRuns(
    const google::protobuf::RepeatedPtrField<v1::Check>& checks,
    const Trail& trail) {
  const Jobs jobs(trail);
  const StepRecords* plan = jobs.Plan(v1::Job::TREE_BASE);
  const bool is_checked =
      plan != nullptr && trail.submission().source().setup().checks() !=
                             v1::Setup::CHECKS_UNSPECIFIED;
  const v1::JobResult& planned =
      is_checked ? plan->job_result() : v1::JobResult::default_instance();
  if (!std::ranges::equal(checks, planned.checks(), {}, &v1::Check::name,
                          &v1::JobResult::PlannedCheck::name)) {
    return Precondition(
        "the gateway lists other checks than those that the executor signed");
  }
  uint32_t number = 0;
  for (const v1::Check& check : checks) {
    const auto base = jobs.Runs(v1::Job::TREE_BASE, ++number);
    const auto patched = jobs.Runs(v1::Job::TREE_PATCHED, number);
    if (!IsSigned({check.base_step(), check.base(), check.base_tests()},
                  base) ||
        !IsSigned(
            {check.patched_step(), check.patched(), check.patched_tests()},
            patched) ||
        check.tree() !=
            (patched.empty() ? "" : patched.back()->job_result().tree())) {
      return Precondition("the gateway's results for the check '",
                          OneLine(check.name(), 64),
                          "' are not those that the executor signed");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<SignedChecks> SignedChecks::Read(const Trail& trail,
                                                LogReader& log) {
  SignedChecks found{.task_id = trail.first().commit.task(),
                     .has_content = true};
  const std::vector<const StepRecords*> jobs = trail.current_jobs();
  const auto blobs = [&](const v1::BlobRef& blob) {
    auto text = FetchBlob(log, found.task_id, blob);
    const auto is_its_report = [&blob](const StepRecords* job) {
      return job->job_result().report().hash() == blob.hash();
    };
    if (text.ok() && !*text && std::ranges::any_of(jobs, is_its_report))
      found.has_content = false;
    return text;
  };
  ASSIGN_OR_RETURN(found.results, ReadChecks(trail, blobs));
  if (trail.proposal() == nullptr) return found;
  RETURN_IF_ERROR(CompareCopy(trail, log, found));

  const v1::ProposalRecord& proposal = trail.proposal()->commit.proposal();
  // The trail's rules hold a change to the tree and the results of its jobs.
  found.is_proposed = proposal.has_patch() && proposal.has_change();
  found.is_approved = found.is_proposed && trail.approval() != nullptr;
  if (!proposal.has_patch() || !found.has_content) return found;
  ASSIGN_OR_RETURN(
      const std::optional<v1::AuditReport> audit,
      FetchAs<v1::AuditReport>(log, found.task_id,
                               trail.audit()->commit.audit().report()));
  if (audit) found.proof = ProofOf(found.results, *audit);
  return found;
}

}  // namespace agentvault
