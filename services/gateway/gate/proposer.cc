#include "services/gateway/gate/proposer.h"

#include "lib/base/status.h"
#include "services/gateway/gate/precedents.h"
#include "services/gateway/repo/trees.h"
#include "services/gateway/repo/workplace.h"

namespace agentvault::gateway {
namespace {

// "" if nothing speaks against it.
absl::StatusOr<std::string> WhyWithhold(const Gateway& gateway,
                                        const v1::Submission& submission,
                                        const v1::Destination& destination,
                                        const std::string& patch) {
  if (destination.branch().empty()) {
    return "its base is not one of the repository's own branches, so "
           "publishing it would bring someone else's commits along";
  }
  if (!submission.rerun_of().empty()) return "";
  ASSIGN_OR_RETURN(const Declined declined,
                   Declined::Read(gateway, submission.subject()));
  const auto same = declined.patches.find(PatchKey(patch));
  return same == declined.patches.end()
             ? ""
             : "the same patch was rejected or approved in task " +
                   same->second;
}

absl::Status AddTree(const Workplace& place, const std::string& base,
                     const std::string& patch, Draft& draft) {
  ASSIGN_OR_RETURN(const std::string tree,
                   ApplyPatch(place.clone, base, patch));
  ASSIGN_OR_RETURN(const v1::TreeDiff diff,
                   DescribeTree(place.clone, base, tree));
  v1::ProposalRecord& proposal = *draft.commit().mutable_proposal();
  proposal.mutable_change()->set_tree(tree);
  *proposal.mutable_tree_diff() = draft.AddBlob(ToStoredJson(diff));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Draft> DraftProposal(const Gateway& gateway, TaskReader& task) {
  const Trail& trail = task.trail();
  const v1::Source& source = trail.submission().source();
  Draft draft = OnHead(task, trail.pending_move());
  draft.commit().add_parents(trail.audit()->id);
  v1::ProposalRecord& proposal = *draft.commit().mutable_proposal();
  *proposal.mutable_content() = trail.pending_move()->commit.move().finish();
  if (const StepRecords* step = trail.patch_step();
      step != nullptr && step->result->commit.step_result().has_patch()) {
    *proposal.mutable_patch() = step->result->commit.step_result().patch();
  }
  if (!source.has_destination()) return draft;

  ASSIGN_OR_RETURN(const auto destination,
                   task.BlobAs<v1::Destination>(source.destination()));
  ASSIGN_OR_RETURN(const v1::Chore chore, task.Chore());
  if (proposal.has_patch()) {
    ASSIGN_OR_RETURN(const std::string patch, task.Blob(proposal.patch()));
    ASSIGN_OR_RETURN(std::string why, WhyWithhold(gateway, trail.submission(),
                                                  destination, patch));
    if (why.empty()) {
      const absl::StatusOr<Workplace> place = Workplace::Open(gateway, task);
      // A mistake in gateway.toml may be mended in a moment.
      if (!place.ok()) return Unavailable(place.status().message());
      why = std::string(Annotate(AddTree(*place, source.commit(), patch, draft),
                                 "its tree cannot be made")
                            .message());
    }
    if (!why.empty()) {
      *proposal.mutable_withheld() = draft.AddBlob(why);
      return draft;
    }
  } else if (!chore.reads_diff() || destination.pull_request() == 0) {
    return draft;
  }
  proposal.mutable_change()->set_base(source.commit());
  *proposal.mutable_change()->mutable_destination() = source.destination();
  return draft;
}

}  // namespace agentvault::gateway
