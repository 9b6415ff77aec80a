#include "lib/task/trail.h"

#include <algorithm>
#include <utility>

#include "lib/base/status.h"
#include "lib/task/budget.h"

namespace agentvault {
namespace {

// Up to and with `last`, or all if that is null.
std::string DigestOfIds(const std::list<Record>& records, const Record* last) {
  Hasher hasher;
  for (const Record& record : records) {
    hasher.Add(record.id + "\n");
    if (&record == last) break;
  }
  return FormatHash(hasher.Finish());
}

}  // namespace

v1::Outcome StepRecords::outcome() const {
  if (result != nullptr) return result->commit.step_result().outcome();
  return interruption != nullptr ? v1::OUTCOME_INTERRUPTED
                                 : v1::OUTCOME_UNSPECIFIED;
}

bool StepRecords::succeeded() const {
  return outcome() == v1::OUTCOME_EXITED &&
         result->commit.step_result().exit_code() == 0;
}

const v1::JobResult& StepRecords::job_result() const {
  return result == nullptr || was_cut_off()
             ? v1::JobResult::default_instance()
             : result->commit.step_result().job();
}

bool StepRecords::was_cut_off() const {
  return interruption != nullptr || outcome() == v1::OUTCOME_INTERRUPTED ||
         outcome() == v1::OUTCOME_SANDBOX_LOST;
}

bool IsChained(const v1::Commit& commit) {
  return commit.has_claim() || commit.has_step_intent() ||
         commit.has_interruption() || commit.has_restart() ||
         commit.has_proposal() || commit.has_approval() ||
         commit.has_rejection() || commit.has_publication() ||
         commit.has_publication_result() || commit.has_seal();
}

uint64_t CountMessages(const v1::ModelRequest& request) {
  return uint64_t{request.kept_messages()} + request.messages().size();
}

bool HasJobs(const v1::Submission& submission) {
  return submission.source().has_setup() || submission.has_agent();
}

bool ChecksAChange(const v1::Source& source) {
  return source.setup().checks() == v1::Setup::CHECKS_ON_CHANGE;
}

bool IsFinal(v1::TaskState state) { return state >= v1::TASK_STATE_DONE; }

bool IsAtRest(v1::TaskState state) {
  return state >= v1::TASK_STATE_AWAITING_APPROVAL;
}

absl::Status Trail::Add(Record record) {
  if (Find(record.id) != nullptr) return Precondition("it appears twice");
  RETURN_IF_ERROR(Check(record.commit));
  const Record& added = records_.emplace_back(std::move(record));
  by_id_[added.id] = &added;
  if (IsChained(added.commit)) head_ = &added;
  Apply(added);
  AddTo(spent_, CostOf(added.commit, *this));
  return absl::OkStatus();
}

void Trail::Apply(const Record& record) {
  const v1::Commit& commit = record.commit;
  switch (commit.body_case()) {
    case v1::Commit::kSubmission:
      head_ = cause_ = &record;
      break;
    case v1::Commit::kClaim:
      claimed_ = true;
      break;
    case v1::Commit::kCancellation:
      cancelled_ = true;
      break;
    case v1::Commit::kModelRequest:
      unanswered_requests_.insert(record.id);
      if (FindStep(commit.parents(0)) != nullptr) ++relayed_requests_;
      break;
    case v1::Commit::kModelReply:
      unanswered_requests_.erase(commit.parents(0));
      break;
    case v1::Commit::kMove:
      cause_ = last_move_ = &record;
      if (commit.move().has_call() || commit.move().has_finish() ||
          commit.move().has_give_up()) {
        pending_move_ = &record;
      } else if (commit.move().has_rework()) {
        pending_move_ = nullptr;
        patch_step_ = 0;
      }
      break;
    case v1::Commit::kStepIntent:
      steps_.emplace_back().intent = &record;
      steps_.back().cause = Find(commit.parents(1));
      if (steps_.back().makes_patch()) {
        patch_step_ = steps_.back().number();
      } else if (!steps_.back().is_job()) {
        pending_move_ = nullptr;
      }
      break;
    case v1::Commit::kAudit:
      audit_ = &record;
      break;
    case v1::Commit::kStepStart:
      StepOf(commit.parents(0)).start = &record;
      break;
    case v1::Commit::kEvidence:
      StepOf(commit.parents(0)).evidence.push_back(&record);
      ++evidence_count_;
      if (!commit.evidence().on_base()) ++new_evidence_count_;
      break;
    case v1::Commit::kPrograms:
      StepOf(commit.parents(0)).programs += commit.programs().count();
      StepOf(commit.parents(0)).latest_programs = &record;
      break;
    case v1::Commit::kStepResult: {
      StepRecords& step = StepOf(commit.parents(0));
      step.result = &record;
      // A late result does not reopen a turn that its interruption began.
      if (step.interruption == nullptr) cause_ = &record;
      break;
    }
    case v1::Commit::kInterruption:
      steps_.back().interruption = cause_ = &record;
      break;
    case v1::Commit::kRestart:
      cause_ = &record;
      pending_move_ = last_move_ = audit_ = nullptr;
      first_live_step_ = steps_.size();
      patch_step_ = 0;
      break;
    case v1::Commit::kProposal:
      proposal_ = &record;
      pending_move_ = nullptr;
      break;
    case v1::Commit::kApproval:
      approval_ = &record;
      break;
    case v1::Commit::kRejection:
      rejection_ = &record;
      break;
    case v1::Commit::kPublication:
      publication_ = &record;
      delivery_ = nullptr;
      break;
    case v1::Commit::kPublicationResult:
      delivery_ = &record;
      break;
    case v1::Commit::kSeal:
      seal_ = &record;
      break;
    case v1::Commit::kErasure:
      erasures_.push_back(&record);
      break;
    default:
      break;
  }
}

const Record* Trail::Find(const std::string& id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

const StepRecords* Trail::FindStep(const std::string& intent) const {
  const Record* record = Find(intent);
  if (record == nullptr || !record->commit.has_step_intent()) return nullptr;
  return &steps_[record->commit.step_intent().number() - 1];
}

StepRecords& Trail::StepOf(const std::string& intent) {
  return steps_[by_id_.at(intent)->commit.step_intent().number() - 1];
}

const StepRecords* Trail::open_step() const {
  return !steps_.empty() && steps_.back().outcome() == v1::OUTCOME_UNSPECIFIED
             ? &steps_.back()
             : nullptr;
}

const StepRecords* Trail::exec_step() const {
  return is_exec() && !steps_.empty() && !steps_.back().is_job()
             ? &steps_.back()
             : nullptr;
}

const StepRecords* Trail::patch_step() const {
  return patch_step_ == 0 ? nullptr : &steps_[patch_step_ - 1];
}

const v1::StepResult* Trail::patch_result() const {
  const StepRecords* step = patch_step();
  return step != nullptr && step->succeeded() && step->interruption == nullptr
             ? &step->result->commit.step_result()
             : nullptr;
}

std::vector<const StepRecords*> Trail::current_jobs() const {
  std::vector<const StepRecords*> jobs;
  if (empty() || !HasJobs(submission())) return jobs;
  for (const StepRecords& step : live_steps()) {
    if (step.is_job() && (step.cause == &first() ||
                          (patch_step_ > 0 && step.number() > patch_step_))) {
      jobs.push_back(&step);
    }
  }
  return jobs;
}

std::string Trail::ChecksDigest() const {
  std::string ids;
  for (const StepRecords* step : current_jobs()) {
    // A result that comes after its interruption counts for nothing.
    if (step->result != nullptr && step->interruption == nullptr)
      ids += step->result->id + "\n";
  }
  return ids.empty() ? "" : HashId({ids});
}

v1::TaskState Trail::state() const {
  if (seal_ != nullptr) return seal_->commit.seal().state();
  if (proposal_ != nullptr && proposal_->commit.proposal().has_change() &&
      !cancelled_ && rejection_ == nullptr &&
      (approval_ == nullptr ||
       delivered() == v1::PublicationResult::OUTCOME_FAILED)) {
    return v1::TASK_STATE_AWAITING_APPROVAL;
  }
  return claimed_ ? v1::TASK_STATE_RUNNING : v1::TASK_STATE_QUEUED;
}

v1::PublicationResult::Outcome Trail::delivered() const {
  return delivery_ == nullptr
             ? v1::PublicationResult::OUTCOME_UNSPECIFIED
             : delivery_->commit.publication_result().outcome();
}

bool Trail::IsPublishing() const {
  return publication_ != nullptr &&
         delivered() != v1::PublicationResult::OUTCOME_FAILED;
}

std::string Trail::ReceiptHash() const {
  return proposal_ == nullptr ? "" : DigestOfIds(records_, proposal_);
}

v1::Seal Trail::NextSeal() const {
  v1::Seal seal;
  seal.set_commits(records_.size());
  seal.set_evidence(evidence_count_);
  seal.set_digest(DigestOfIds(records_, nullptr));
  return seal;
}

std::map<std::string, uint64_t> Trail::Blobs(bool erased) const {
  std::map<std::string, uint64_t> sizes;
  for (const Record& record : records_) {
    for (const v1::BlobRef& blob : BlobsOf(record.commit)) {
      const bool gone =
          std::ranges::any_of(erasures_, [&](const Record* erasure) {
            return erasure->position > record.position &&
                   Erases(*erasure, blob.hash());
          });
      if (gone == erased) sizes[blob.hash()] = blob.size();
    }
  }
  return sizes;
}

bool Trail::closed() const {
  return seal_ != nullptr && unanswered_requests_.empty() &&
         std::ranges::all_of(steps_, [](const StepRecords& step) {
           return step.start == nullptr || step.result != nullptr;
         });
}

}  // namespace agentvault
