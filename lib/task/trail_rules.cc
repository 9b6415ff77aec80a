// The rules for which commit may come next in a trail. trail.cc applies the
// commits.

#include <algorithm>

#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/record/fault.h"
#include "lib/task/trail.h"

namespace agentvault {
namespace {

absl::Status Require(bool holds, absl::string_view otherwise) {
  return holds ? absl::OkStatus() : absl::FailedPreconditionError(otherwise);
}

bool HasParents(const v1::Commit& commit,
                std::initializer_list<const Record*> parents) {
  return std::ranges::equal(commit.parents(), parents,
                            [](const std::string& id, const Record* parent) {
                              return parent != nullptr && parent->id == id;
                            });
}

}  // namespace

// Checked first, so that these two violations are always reported with their
// own kinds.
absl::Status Trail::CheckAuthority(const v1::Commit& commit) const {
  const Record* cited =
      commit.parents().empty() ? nullptr : Find(*commit.parents().rbegin());
  const v1::Commit& cause =
      cited == nullptr ? v1::Commit::default_instance() : cited->commit;
  const bool of_a_step = commit.has_step_start() || commit.has_evidence() ||
                         commit.has_egress_request() || commit.has_programs() ||
                         commit.has_step_result();
  if ((of_a_step && !cause.has_step_intent()) ||
      (commit.has_model_reply() && !cause.has_model_request()) ||
      (commit.has_publication_result() && !cause.has_publication())) {
    return WithKind(
        v1::Fault::KIND_NO_INTENT,
        Precondition("the ", KindOf(commit), " commit must cite its intent"));
  }
  if (commit.has_publication() &&
      (!cause.has_approval() ||
       ToStoredJson(cause.approval().change()) !=
           ToStoredJson(commit.publication().change()))) {
    return WithKind(
        v1::Fault::KIND_NO_APPROVAL,
        Precondition(
            "a publication must cite an approval of exactly the same change"));
  }
  return absl::OkStatus();
}

absl::Status Trail::Check(const v1::Commit& commit) const {
  RETURN_IF_ERROR(CheckAuthority(commit));
  if (empty() || commit.has_submission()) {
    RETURN_IF_ERROR(
        Require(empty() && commit.has_submission() && HasParents(commit, {}),
                "a task must have exactly one submission, which comes first"));
    RETURN_IF_ERROR(Require(
        !commit.submission().has_agent() || commit.submission().has_chore(),
        "a submission that has an agent must have a chore"));
    return Require(
        commit.submission().has_command() != commit.submission().has_chore(),
        "a submission must have either a chore or a command");
  }
  if (IsChained(commit)) return CheckChain(commit);
  switch (commit.body_case()) {
    case v1::Commit::kCancellation:
      RETURN_IF_ERROR(Require(!IsPublishing(), "the task is being published"));
      return Require(
          !cancelled_ && seal_ == nullptr && HasParents(commit, {&first()}),
          "a task can be cancelled only once, before it ends, by a commit that "
          "cites its submission");
    case v1::Commit::kModelRequest:
      return CheckModelRequest(commit);
    case v1::Commit::kAudit:
      RETURN_IF_ERROR(CheckAuditorsTurn());
      return Require(
          commit.audit().verdict() != v1::Audit::VERDICT_UNSPECIFIED &&
              (HasParents(commit, {cause_}) || CitesCauseAndReply(commit)),
          "an audit must have a verdict, and cite the commit that began this "
          "turn");
    case v1::Commit::kEgressRequest:
      return Require(
          commit.parents_size() == 1 && IsRunning(FindStep(commit.parents(0))),
          "only a running step of a task that is not cancelled can send a "
          "request");
    case v1::Commit::kModelReply:
      return Require(commit.parents_size() == 1 &&
                         unanswered_requests_.contains(commit.parents(0)),
                     "a model reply must cite a request that has no reply yet");
    case v1::Commit::kErasure:
      return Require(seal_ != nullptr && HasParents(commit, {}),
                     "only a task that has ended can be erased");
    case v1::Commit::kMove:
      return CheckMove(commit);
    default:
      return CheckReport(commit);
  }
}

absl::Status Trail::CheckPlannersTurn() const {
  RETURN_IF_ERROR(Require(seal_ == nullptr, "the task has ended"));
  RETURN_IF_ERROR(Require(!cancelled_, "the task is cancelled"));
  return Require(claimed_ && !is_exec() && open_step() == nullptr &&
                     pending_move_ == nullptr && proposal_ == nullptr,
                 "it is not the planner's turn");
}

absl::Status Trail::CheckMove(const v1::Commit& commit) const {
  const v1::Move& move = commit.move();
  RETURN_IF_ERROR(move.has_rework() ? CheckAuditorsTurn()
                                    : CheckPlannersTurn());
  RETURN_IF_ERROR(Require(move.decision_case() != v1::Move::DECISION_NOT_SET &&
                              move.mode() != v1::MODE_UNSPECIFIED,
                          "a move must have a mode and a decision"));
  if (move.call_index() > 0) {
    return Require(FollowsLastCall(commit),
                   "the calls of one reply must make their moves in order");
  }
  if (move.mode() != v1::MODE_MODEL) {
    return Require(HasParents(commit, {cause_}),
                   "a move must cite the commit that began this turn");
  }
  return Require(CitesCauseAndReply(commit),
                 "a model's move must cite the commit that began this turn, "
                 "and the model's reply");
}

bool Trail::CitesCauseAndReply(const v1::Commit& commit) const {
  const Record* reply =
      commit.parents_size() == 2 ? Find(commit.parents(1)) : nullptr;
  return reply != nullptr && HasParents(commit, {cause_, reply}) &&
         reply->commit.has_model_reply() &&
         HasParents(Find(reply->commit.parents(0))->commit, {cause_});
}

bool Trail::FollowsLastCall(const v1::Commit& commit) const {
  if (last_move_ == nullptr) return false;
  const v1::Commit& last = last_move_->commit;
  return commit.move().mode() == v1::MODE_MODEL &&
         last.move().mode() == v1::MODE_MODEL &&
         commit.move().call_index() == last.move().call_index() + 1 &&
         HasParents(commit, {cause_, Find(last.parents(1))});
}

bool Trail::IsRunning(const StepRecords* step) const {
  return step != nullptr && step == open_step() && step->start != nullptr &&
         !cancelled_;
}

absl::Status Trail::CheckModelRequest(const v1::Commit& commit) const {
  const v1::ModelRequest& request = commit.model_request();
  if (!request.continues().empty() || request.kept_messages() > 0) {
    const Record* earlier = Find(request.continues());
    RETURN_IF_ERROR(Require(
        earlier != nullptr && request.kept_messages() > 0 &&
            request.kept_messages() <=
                CountMessages(earlier->commit.model_request()),
        "a model request can keep only messages that an earlier request has"));
  }
  if (commit.parents_size() == 1 && IsRunning(FindStep(commit.parents(0)))) {
    return absl::OkStatus();
  }
  if (!CheckAuditorsTurn().ok()) RETURN_IF_ERROR(CheckPlannersTurn());
  return Require(HasParents(commit, {cause_}),
                 "a model request must cite the commit that began this turn");
}

absl::Status Trail::CheckAuditorsTurn() const {
  return Require(seal_ == nullptr && !cancelled_ && open_step() == nullptr &&
                     pending_move_ != nullptr &&
                     pending_move_->commit.move().has_finish() &&
                     audit_ == nullptr,
                 "the task has no proposal that awaits an audit");
}

absl::Status Trail::CheckProposal(const v1::Commit& commit) const {
  const v1::ProposalRecord& proposal = commit.proposal();
  RETURN_IF_ERROR(Require(
      pending_move_ != nullptr && pending_move_->commit.move().has_finish() &&
          pending_move_->commit.move().finish().hash() ==
              proposal.content().hash(),
      "a proposal must match the result that the planner finished with"));
  RETURN_IF_ERROR(
      Require(HasParents(commit, {head_, pending_move_, audit_}),
              "a proposal must cite the planner's final move and its audit"));
  if (proposal.has_change()) RETURN_IF_ERROR(CheckChange(proposal.change()));
  const v1::StepResult* made = patch_result();
  if (proposal.has_patch_error()) {
    return Require(
        made == nullptr && !proposal.has_patch() && !proposal.has_change(),
        "a proposal can do without its patch only if the executor produced "
        "none, and it then has nothing to publish");
  }
  return Require(
      patch_step() == nullptr
          ? !proposal.has_patch()
          : made != nullptr && made->patch().hash() == proposal.patch().hash(),
      "a proposal's patch must be the one that the executor produced");
}

absl::Status Trail::CheckChange(const v1::Change& change) const {
  RETURN_IF_ERROR(Require(change.checks() == ChecksDigest(),
                          "a change must bind the results of its checks"));
  if (ChecksAChange(submission().source())) return absl::OkStatus();
  return Require(std::ranges::all_of(
                     current_jobs(),
                     [&change](const StepRecords* step) {
                       const std::string& tree = step->job_result().tree();
                       return step->job().tree() != v1::Job::TREE_PATCHED ||
                              tree.empty() || tree == change.tree();
                     }),
                 "a change's tree must be the one that the executor checked");
}

// The commits that an executor writes. Once a step has started, its evidence
// and result are accepted even after a cancellation or a seal.
absl::Status Trail::CheckReport(const v1::Commit& commit) const {
  const StepRecords* step =
      commit.parents_size() == 1 ? FindStep(commit.parents(0)) : nullptr;
  if (step == nullptr) {
    return Precondition("the ", KindOf(commit),
                        " commit must cite exactly one step_intent");
  }
  if (commit.has_step_start()) {
    RETURN_IF_ERROR(
        Require(step->start == nullptr,
                "the step has already started, and can run only once"));
    RETURN_IF_ERROR(Require(!cancelled_, "the task is cancelled"));
    return Require(step == open_step(), "the step was interrupted");
  }
  RETURN_IF_ERROR(Require(step->start != nullptr, "the step has not started"));
  RETURN_IF_ERROR(
      Require(step->result == nullptr, "the step already has a result"));
  if (commit.has_evidence()) {
    return Require(commit.evidence().class_() != v1::BLOCK_CLASS_UNSPECIFIED,
                   "an evidence commit must have a class");
  }
  if (commit.has_programs()) {
    const bool is_observed = step->start->commit.step_start().observes() !=
                             v1::OBSERVATION_UNSPECIFIED;
    return Require((RunsAgent(*step) || is_observed) &&
                       commit.programs().count() > 0 &&
                       commit.programs().earlier() == step->programs,
                   "a list of programs must continue the earlier lists of a "
                   "coding agent's step or an observed one");
  }
  RETURN_IF_ERROR(Require(commit.step_result().programs() == step->programs,
                          "a result must count all of its step's programs"));
  RETURN_IF_ERROR(
      Require(commit.step_result().outcome() != v1::OUTCOME_UNSPECIFIED,
              "a step's result must have an outcome"));
  return Require(
      std::ranges::equal(commit.step_result().evidence(), step->evidence, {},
                         &v1::EvidenceCount::commit, &Record::id),
      "a result must list all of its step's evidence, and no other");
}

absl::Status Trail::CheckChain(const v1::Commit& commit) const {
  RETURN_IF_ERROR(Require(seal_ == nullptr, "the task has ended"));
  RETURN_IF_ERROR(
      Require(commit.parents_size() > 0 && commit.parents(0) == head_->id,
              "the commit does not build on the task's latest commit"));
  if (commit.has_interruption()) {
    return Require(open_step() != nullptr &&
                       HasParents(commit, {head_, open_step()->intent}),
                   "an interruption must cite the open step's intent");
  }
  RETURN_IF_ERROR(Require(commit.has_claim() || open_step() == nullptr,
                          "the previous step has not ended"));
  if (commit.has_step_intent()) return CheckIntent(commit);
  if (commit.has_proposal()) return CheckProposal(commit);
  if (commit.has_approval()) return CheckApproval(commit);
  if (commit.has_rejection() || commit.has_publication() ||
      commit.has_publication_result()) {
    return CheckGate(commit);
  }
  RETURN_IF_ERROR(Require(commit.parents_size() == 1,
                          "the commit must have exactly one parent"));
  RETURN_IF_ERROR(Require(!commit.has_restart() || proposal_ == nullptr,
                          "a task that has a proposal cannot restart"));
  return commit.has_seal() ? CheckSeal(commit.seal()) : absl::OkStatus();
}

absl::Status Trail::CheckApproval(const v1::Commit& commit) const {
  const v1::Approval& approval = commit.approval();
  RETURN_IF_ERROR(Require(
      !cancelled_ && HasParents(commit, {head_, proposal_}),
      "an approval must cite the proposal of a task that is not cancelled"));
  RETURN_IF_ERROR(
      Require(approval_ == nullptr && rejection_ == nullptr,
              "the proposal has already been approved or rejected"));
  RETURN_IF_ERROR(
      Require(audit_->commit.audit().verdict() != v1::Audit::VERDICT_HOLD ||
                  approval.overrides_hold(),
              "the audit agent holds the proposal, and the approval does not "
              "override the hold"));
  RETURN_IF_ERROR(Require(
      approval.blocks_acknowledged() == new_evidence_count_,
      "the task has blocks, and the approval does not acknowledge them"));
  RETURN_IF_ERROR(Require(proposal_->commit.proposal().has_change(),
                          "the proposal has nothing to publish"));
  // A person may edit the text, and nothing else.
  v1::Change proposed = proposal_->commit.proposal().change();
  *proposed.mutable_content() = approval.change().content();
  return Require(
      ToStoredJson(proposed) == ToStoredJson(approval.change()),
      "an approval must keep the proposal's tree, base and destination");
}

absl::Status Trail::CheckGate(const v1::Commit& commit) const {
  if (commit.has_publication_result()) {
    return Require(
        delivery_ == nullptr && HasParents(commit, {head_, publication_}) &&
            commit.publication_result().outcome() !=
                v1::PublicationResult::OUTCOME_UNSPECIFIED,
        "a publication must have only one result, which must have an outcome");
  }
  if (commit.has_rejection()) {
    return Require(state() == v1::TASK_STATE_AWAITING_APPROVAL &&
                       HasParents(commit, {head_, proposal_}),
                   "a rejection must cite a proposal that awaits approval");
  }
  RETURN_IF_ERROR(Require(
      !cancelled_ && rejection_ == nullptr && commit.parents_size() == 2,
      "a cancelled or rejected task cannot be published"));
  return Require(!IsPublishing(), "a task can be published only once");
}

absl::Status Trail::CheckIntent(const v1::Commit& commit) const {
  RETURN_IF_ERROR(Require(!cancelled_, "the task is cancelled"));
  RETURN_IF_ERROR(Require(claimed_, "no gateway has claimed the task"));
  RETURN_IF_ERROR(Require(commit.step_intent().number() == steps_.size() + 1,
                          "steps must be numbered in order, from 1"));
  if (commit.step_intent().has_job()) return CheckJob(commit);
  if (is_exec()) {
    return Require(
        exec_step() == nullptr && HasParents(commit, {head_, &first()}),
        "an exec task must have only one step, whose intent cites "
        "the submission");
  }
  RETURN_IF_ERROR(
      Require(HasParents(commit, {head_, pending_move_}) &&
                  !pending_move_->commit.move().has_give_up(),
              "a step's intent must cite the planner's latest call"));
  return Require(pending_move_->commit.move().has_call() ||
                     (submission().has_source() && audit_ == nullptr),
                 "a patch can be produced only in a task with a repository, "
                 "and only before the audit");
}

absl::Status Trail::CheckJob(const v1::Commit& commit) const {
  const v1::Job& job = commit.step_intent().job();
  const bool is_for_agent = job.tree() == v1::Job::TREE_AGENT;
  RETURN_IF_ERROR(Require(
      (is_for_agent ? submission().has_agent()
                    : submission().source().has_setup()) &&
          audit_ == nullptr && exec_step() == nullptr,
      "a job can run only in a task that has a set-up, and before its audit or "
      "its command"));
  RETURN_IF_ERROR(Require(
      job.kind() != v1::Job::KIND_UNSPECIFIED &&
          job.tree() != v1::Job::TREE_UNSPECIFIED &&
          (job.kind() == v1::Job::KIND_CHECK) == (job.check() > 0),
      "a job must have a kind and a tree and, if it is a check, its number"));
  if (is_for_agent) {
    return Require(HasParents(commit, {head_, &first()}) &&
                       job.kind() <= v1::Job::KIND_INSTALL,
                   "a job for the agent must plan, fetch or install it, and "
                   "cite the submission");
  }
  if (job.tree() == v1::Job::TREE_BASE) {
    return Require(HasParents(commit, {head_, &first()}),
                   "a job on the base must cite the submission");
  }
  if (ChecksAChange(submission().source())) {
    return Require(HasParents(commit, {head_, &first()}) &&
                       job.tree() == v1::Job::TREE_PATCHED &&
                       job.kind() != v1::Job::KIND_PREPARE,
                   "a job on a change under review must cite the submission");
  }
  return Require(patch_result() != nullptr && patch_result()->has_patch() &&
                     job.kind() != v1::Job::KIND_PREPARE &&
                     HasParents(commit, {head_, patch_step()->result}),
                 "a job on a patch must cite the result that has the patch");
}

absl::Status Trail::CheckSeal(const v1::Seal& seal) const {
  const v1::Seal expected = NextSeal();
  RETURN_IF_ERROR(
      Require(seal.commits() == expected.commits() &&
                  seal.evidence() == expected.evidence() &&
                  seal.digest() == expected.digest(),
              "the seal's counts or digest do not match the task's commits"));
  const bool has_work =
      is_exec()
          ? exec_step() != nullptr && exec_step()->result != nullptr
          : proposal_ != nullptr &&
                (!proposal_->commit.proposal().has_change() ||
                 delivered() == v1::PublicationResult::OUTCOME_PUBLISHED ||
                 delivered() == v1::PublicationResult::OUTCOME_DUPLICATE);
  return Require(
      seal.state() == v1::TASK_STATE_FAILED ||
          (seal.state() == v1::TASK_STATE_DONE && has_work) ||
          (seal.state() == v1::TASK_STATE_REJECTED && rejection_ != nullptr) ||
          (seal.state() == v1::TASK_STATE_CANCELLED && cancelled_),
      "the task's commits do not support the final state in its seal");
}

}  // namespace agentvault
