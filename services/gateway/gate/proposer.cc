#include "services/gateway/gate/proposer.h"

#include "absl/strings/ascii.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/task/checks.h"
#include "lib/task/jobs.h"
#include "services/gateway/gate/declined.h"
#include "services/gateway/gate/task_repo.h"
#include "services/gateway/repo/trees.h"

namespace agentvault::gateway {
namespace {

// Adds the patch's tree, or else returns why the patch is withheld.
absl::StatusOr<std::string> AddTree(const Gateway& gateway, TaskReader& task,
                                    const v1::Destination& destination,
                                    bool may_wait, Draft& draft) {
  if (destination.branch().empty()) {
    return "its base is not one of the repository's own branches, so "
           "publishing it would bring someone else's commits along";
  }
  const v1::Submission& submission = task.trail().submission();
  v1::ProposalRecord& proposal = *draft.commit().mutable_proposal();
  const absl::StatusOr<TaskRepo> repo = TaskRepo::Open(gateway, task);
  // A mistake in gateway.toml may be fixed in a moment.
  if (!repo.ok() && may_wait) return AsTransient(repo.status());
  const BareRepo clone = gateway.sources.CloneOf(task.task_id());
  if (!repo.ok() && !Exists(clone.directory())) {
    return absl::StrCat("its repository cannot be opened: ",
                        repo.status().message());
  }

  const std::string& base = submission.source().commit();
  ASSIGN_OR_RETURN(const std::string patch, task.Blob(proposal.patch()));
  const absl::StatusOr<std::string> tree = ApplyPatch(clone, base, patch);
  const absl::StatusOr<v1::TreeDiff> diff =
      tree.ok() ? DescribeTree(clone, base, *tree) : tree.status();
  if (absl::IsInvalidArgument(diff.status()) || (!diff.ok() && !may_wait)) {
    return absl::StrCat("the patch cannot be applied: ",
                        diff.status().message());
  }
  RETURN_IF_ERROR(AsTransient(diff.status()));
  if (const StepRecords* plan = Jobs(task.trail()).Plan(v1::Job::TREE_PATCHED);
      plan != nullptr && plan->job_result().tree() != *tree) {
    return "the executor checked a different tree from the one that the patch "
           "gives here";
  }
  // Proposing a change twice is better than losing it.
  if (submission.rerun_of().empty() && may_wait) {
    ASSIGN_OR_RETURN(const std::string same,
                     FindSameChange(gateway, submission.subject(), *repo,
                                    {patch, base, *tree}));
    if (!same.empty()) return Repeat{same}.ToString();
  }
  proposal.mutable_change()->set_tree(*tree);
  *proposal.mutable_tree_diff() = draft.AddBlob(ToStoredJson(*diff));
  return "";
}

// Why the step gave no patch, or "" if it did its work.
absl::StatusOr<std::string> PatchError(TaskReader& task,
                                       const StepRecords& step) {
  if (step.interruption != nullptr) {
    ASSIGN_OR_RETURN(
        const std::string reason,
        task.Blob(step.interruption->commit.interruption().reason()));
    return "the patch could not be made (interrupted): " +
           OneLine(reason, 1000);
  }
  if (step.succeeded()) return "";
  const v1::StepResult& result = step.result->commit.step_result();
  ASSIGN_OR_RETURN(const std::string error, task.Blob(result.error()));
  ASSIGN_OR_RETURN(const std::string errors, task.OutputText(result.stderr()));
  return absl::StrCat(
      "the patch could not be made (", NameOf(step.outcome()),
      "): ", OneLine(absl::StripAsciiWhitespace(error + errors), 1000));
}

}  // namespace

absl::StatusOr<Draft> DraftProposal(const Gateway& gateway, TaskReader& task,
                                    bool may_wait) {
  const Trail& trail = task.trail();
  const v1::Source& source = trail.submission().source();
  Draft draft = OnHead(task, trail.pending_move());
  draft.commit().add_parents(trail.audit()->id);
  v1::ProposalRecord& proposal = *draft.commit().mutable_proposal();
  *proposal.mutable_content() = trail.pending_move()->commit.move().finish();
  // With no set-up it is empty, and only tells the proposal from those of the
  // first release, whose text must not change.
  if (source.has_setup() || trail.patch_step() != nullptr) {
    ASSIGN_OR_RETURN(const v1::CheckResults checks, ReadChecks(task));
    *proposal.mutable_checks() = draft.AddBlob(ToStoredJson(checks));
  }
  if (const StepRecords* step = trail.patch_step()) {
    ASSIGN_OR_RETURN(const std::string error, PatchError(task, *step));
    if (!error.empty()) {
      *proposal.mutable_patch_error() = draft.AddBlob(error);
      return draft;
    }
    const v1::StepResult& result = step->result->commit.step_result();
    if (result.has_patch()) *proposal.mutable_patch() = result.patch();
  }
  if (!source.has_destination()) return draft;

  ASSIGN_OR_RETURN(const auto destination,
                   task.BlobAs<v1::Destination>(source.destination()));
  ASSIGN_OR_RETURN(const v1::Chore chore, task.Chore());
  if (proposal.has_patch()) {
    ASSIGN_OR_RETURN(const std::string why,
                     AddTree(gateway, task, destination, may_wait, draft));
    if (!why.empty()) {
      *proposal.mutable_withheld() = draft.AddBlob(why);
      return draft;
    }
  } else if (!chore.reads_diff() || destination.pull_request() == 0) {
    return draft;
  }
  proposal.mutable_change()->set_base(source.commit());
  proposal.mutable_change()->set_checks(trail.ChecksDigest());
  *proposal.mutable_change()->mutable_destination() = source.destination();
  return draft;
}

}  // namespace agentvault::gateway
