#ifndef LIB_TASK_TRAIL_H_
#define LIB_TASK_TRAIL_H_

#include <cstdint>
#include <list>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "lib/record/commit.h"

namespace agentvault {

// The commits of one step. A pointer is null until there is such a commit.
struct StepRecords {
  // Unspecified while the step is open.
  v1::Outcome outcome() const;
  bool succeeded() const;
  // It is the step of a `finish`.
  bool makes_patch() const { return cause->commit.move().has_finish(); }
  // The vault ordered it for itself. jobs.h says which come when.
  bool is_job() const { return intent->commit.step_intent().has_job(); }
  const v1::Job& job() const { return intent->commit.step_intent().job(); }
  // Empty until a job has done its work.
  const v1::JobResult& job_result() const;
  // It was interrupted or lost, through no fault of its own.
  bool was_cut_off() const;
  uint32_t number() const { return intent->commit.step_intent().number(); }

  const Record* intent = nullptr;
  // The planner's move or, for `exec`, the submission. For a job, the
  // submission or the result that has the patch.
  const Record* cause = nullptr;
  const Record* start = nullptr;
  std::vector<const Record*> evidence;
  const Record* result = nullptr;
  const Record* interruption = nullptr;
  // How many programs its commits list so far, and the latest of those commits.
  uint64_t programs = 0;
  const Record* latest_programs = nullptr;
};

// A task's state, as a fold over its commits, and the rules for what may come
// next. The ledger checks appends with it, the verifier checks history with it,
// and the other services read their next action from it.
//
// Not thread-safe. Records stay in place for as long as the trail lives.
class Trail {
 public:
  Trail() = default;
  Trail(Trail&&) = default;
  Trail& operator=(Trail&&) = default;

  // FailedPrecondition, naming the rule, unless this commit may come next.
  absl::Status Check(const v1::Commit& commit) const;

  // Checks the record, then takes it.
  absl::Status Add(Record record);

  const std::list<Record>& records() const { return records_; }
  bool empty() const { return records_.empty(); }
  // Null if the task has no such commit.
  const Record* Find(const std::string& id) const;

  // These four need a trail that is not empty.
  const Record& first() const { return records_.front(); }
  const v1::Submission& submission() const {
    return first().commit.submission();
  }
  // The gateway's latest commit, which its next one builds on.
  const Record& head() const { return *head_; }
  // What the planner's next turn answers.
  const Record& cause() const { return *cause_; }

  v1::TaskState state() const;
  bool is_exec() const { return submission().has_command(); }
  bool cancelled() const { return cancelled_; }
  // In a task that has a coding agent, every call is a run of that agent.
  bool RunsAgent(const StepRecords& step) const {
    return submission().has_agent() && step.cause->commit.move().has_call();
  }
  const std::vector<StepRecords>& steps() const { return steps_; }
  // The steps since the latest restart, and the index of the first of them.
  size_t first_live_step() const { return first_live_step_; }
  std::span<const StepRecords> live_steps() const {
    return std::span(steps_).subspan(first_live_step_);
  }
  // The evidence that an approval must acknowledge: all but the base's own.
  uint64_t blocks_to_acknowledge() const { return new_evidence_count_; }
  // The sum of CostOf, in budget.h, over its commits.
  const v1::Budget& spent() const { return spent_; }
  // How many model requests its steps have made, and the ids of the requests of
  // any kind that have no reply.
  uint64_t relayed_requests() const { return relayed_requests_; }
  const std::set<std::string>& unanswered_requests() const {
    return unanswered_requests_;
  }

  // Each is null if there is none.
  const StepRecords* FindStep(const std::string& intent) const;
  const StepRecords* open_step() const;
  // The step that runs an `exec`'s command.
  const StepRecords* exec_step() const;
  // A call, finish or give-up that the gateway has yet to act on.
  const Record* pending_move() const { return pending_move_; }
  // Of the pending `finish` or, once there is one, of the proposal. The step is
  // the latest that tried to make its patch.
  const StepRecords* patch_step() const;
  // That step's result, if it did its work.
  const v1::StepResult* patch_result() const;
  // The jobs since the latest restart, but for those on earlier patches, in
  // order.
  std::vector<const StepRecords*> current_jobs() const;
  // Binds their results. Empty if there are none.
  std::string ChecksDigest() const;
  const Record* audit() const { return audit_; }
  const Record* proposal() const { return proposal_; }
  const Record* approval() const { return approval_; }
  const Record* rejection() const { return rejection_; }
  // The latest publication, and its result.
  const Record* publication() const { return publication_; }
  const Record* delivery() const { return delivery_; }
  const Record* seal() const { return seal_; }

  // Unspecified until the latest publication has its result.
  v1::PublicationResult::Outcome delivered() const;
  // Covers every commit up to the proposal, and so is known before a person
  // approves the text that carries it. Empty if there is no proposal.
  std::string ReceiptHash() const;

  // OK if the planner may move now.
  absl::Status CheckPlannersTurn() const;

  // OK if the planner may audit now.
  absl::Status CheckAuditorsTurn() const;

  // The counts and digest that a seal must have if it comes next.
  v1::Seal NextSeal() const;

  // Sealed, with no reply or result outstanding: only erasures can follow.
  bool closed() const;

  bool has_erasure() const { return !erasures_.empty(); }

  // The sizes, by hash, of the blobs that are erased, or of those that are not.
  std::map<std::string, uint64_t> Blobs(bool erased) const;

 private:
  absl::Status CheckAuthority(const v1::Commit& commit) const;
  absl::Status CheckMove(const v1::Commit& commit) const;
  absl::Status CheckModelRequest(const v1::Commit& commit) const;
  absl::Status CheckProposal(const v1::Commit& commit) const;
  bool CitesCauseAndReply(const v1::Commit& commit) const;
  bool FollowsLastCall(const v1::Commit& commit) const;
  bool IsRunning(const StepRecords* step) const;
  absl::Status CheckReport(const v1::Commit& commit) const;
  absl::Status CheckChain(const v1::Commit& commit) const;
  absl::Status CheckIntent(const v1::Commit& commit) const;
  absl::Status CheckJob(const v1::Commit& commit) const;
  absl::Status CheckChange(const v1::Change& change) const;
  absl::Status CheckApproval(const v1::Commit& commit) const;
  absl::Status CheckGate(const v1::Commit& commit) const;
  bool IsPublishing() const;
  absl::Status CheckSeal(const v1::Seal& seal) const;
  void Apply(const Record& record);
  StepRecords& StepOf(const std::string& intent);

  std::list<Record> records_;
  std::map<std::string, const Record*> by_id_;
  std::vector<StepRecords> steps_;
  std::vector<const Record*> erasures_;
  std::set<std::string> unanswered_requests_;
  const Record* head_ = nullptr;
  const Record* cause_ = nullptr;
  const Record* pending_move_ = nullptr;
  const Record* last_move_ = nullptr;  // Since any restart.
  const Record* audit_ = nullptr;
  const Record* proposal_ = nullptr;
  const Record* approval_ = nullptr;
  const Record* rejection_ = nullptr;
  const Record* publication_ = nullptr;
  const Record* delivery_ = nullptr;
  const Record* seal_ = nullptr;
  size_t first_live_step_ = 0;
  // The number of the step that `patch_step` gives, or 0.
  uint32_t patch_step_ = 0;
  uint64_t relayed_requests_ = 0;
  uint64_t evidence_count_ = 0;
  uint64_t new_evidence_count_ = 0;
  v1::Budget spent_;
  bool claimed_ = false;
  bool cancelled_ = false;
};

// True for the commits that build on a task's head, and so need its lease.
bool IsChained(const v1::Commit& commit);

// Those that it keeps of an earlier request, and its own.
uint64_t CountMessages(const v1::ModelRequest& request);

// It has an environment, checks or a coding agent.
bool HasJobs(const v1::Submission& submission);

// Its jobs are about the two sides of a change under review, and not a patch.
bool ChecksAChange(const v1::Source& source);

// True for a state that never changes.
bool IsFinal(v1::TaskState state);

// True if nothing more happens to the task unless a person acts.
bool IsAtRest(v1::TaskState state);

}  // namespace agentvault

#endif  // LIB_TASK_TRAIL_H_
