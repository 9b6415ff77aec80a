#include "services/gateway/gate/write_journal.h"

#include <algorithm>
#include <utility>

#include "lib/base/status.h"

namespace agentvault::gateway {
namespace {

constexpr std::chrono::minutes kLongestWaitForTurn{5};
constexpr const char* kNotRepeated =
    "; it may still arrive, so it is sent again only if you approve again";

absl::StatusOr<bool> IsPostingEarlier(TaskReader& other, const Trail& own,
                                      const v1::Destination& destination) {
  RETURN_IF_ERROR(other.Refresh());
  const Record* publication = other.trail().publication();
  if (publication == nullptr || other.trail().delivery() != nullptr ||
      publication->position >= own.publication()->position) {
    return false;
  }
  const v1::Change& change = publication->commit.publication().change();
  ASSIGN_OR_RETURN(const auto theirs,
                   other.BlobAs<v1::Destination>(change.destination()));
  return change.tree().empty() && theirs.repo() == destination.repo() &&
         theirs.pull_request() == destination.pull_request();
}

}  // namespace

WriteJournal::WriteJournal(const Gateway& gateway, TaskReader& task,
                           std::stop_token stop)
    : gateway_(gateway), task_(task), stop_(std::move(stop)) {
  const Trail& trail = task.trail();
  for (const Record& record : trail.records()) {
    if (record.position > trail.publication()->position &&
        record.commit.has_claim())
      ++claims_;
  }
  if (claims_ == 0) return;
  unsettled_ = Unavailable(
      "a gateway stopped while it was writing to the forge, which does not "
      "show "
      "that write",
      kNotRepeated);
  // That time is by another's clock, so it can only shorten the wait.
  const absl::Time now = gateway.time.Now();
  const absl::Duration age =
      now - ParseTimestamp(trail.head().commit.time()).value_or(now);
  wait_until_ =
      gateway_.time.SteadyNow() + kWriteTimeout -
      absl::ToChronoMilliseconds(std::clamp(age, absl::ZeroDuration(),
                                            absl::FromChrono(kWriteTimeout)));
}

absl::Status WriteJournal::Claim() {
  Draft draft = OnHead(task_);
  draft.commit().mutable_claim();
  // With one time, every try is the same commit, which the ledger takes once.
  const std::string time = TimestampNow();
  draft.commit().set_time(time);
  const std::string parent = task_.trail().head().id;
  absl::Status status;
  Backoff backoff(std::chrono::seconds(2));
  do {
    status = gateway_.Append(draft);
    if (status.ok()) status = task_.Refresh();
  } while (IsTransient(status) && backoff.Wait(stop_));
  const v1::Commit& head = task_.trail().head().commit;
  if (status.ok() && (head.time() != time || head.parents(0) != parent))
    status = Precondition("another gateway has taken the task over");
  overtaken_ = absl::IsFailedPrecondition(status);
  RETURN_IF_ERROR(status);
  ++claims_;
  wait_until_.reset();
  return absl::OkStatus();
}

absl::Status WriteJournal::Send(const std::vector<ForgeWrite>& writes) {
  if (claims_ > 0 && !(claims_ <= writes.size() && writes[claims_ - 1].done))
    return unsettled_;
  while (claims_ < writes.size()) {
    const ForgeWrite& write = writes[claims_];
    RETURN_IF_ERROR(Claim());
    if (write.done) continue;
    const Clock::time_point start = gateway_.time.SteadyNow();
    absl::Status sent = write.send();
    unsettled_ = Unavailable(
        sent.ok() ? "the forge accepted the write, but does not show it yet"
                  : sent.message(),
        kNotRepeated);
    if (sent.ok()) continue;
    if (!absl::IsUnavailable(sent)) return sent;
    // A forge that was slow until its proxy gave up may well be at work still.
    wait_until_ = gateway_.time.SteadyNow() +
                  std::min<Clock::duration>(
                      2 * (gateway_.time.SteadyNow() - start), kWriteTimeout);
    return unsettled_;
  }
  return absl::OkStatus();
}

absl::Status WriteJournal::CheckTurn(const v1::Destination& destination) {
  if (claims_ > 0) return absl::OkStatus();
  v1::ListTaskEntriesRequest request;
  request.set_state(v1::TASK_STATE_RUNNING);
  do {
    ASSIGN_OR_RETURN(const auto page, gateway_.ledger.ListTaskEntries(request));
    for (const v1::TaskEntry& entry : page.tasks()) {
      TaskReader other(gateway_.ledger, entry.task_id());
      ASSIGN_OR_RETURN(const bool is_earlier,
                       IsPostingEarlier(other, task_.trail(), destination));
      if (!is_earlier) continue;
      if (!wait_until_)
        wait_until_ = gateway_.time.SteadyNow() + kLongestWaitForTurn;
      return Unavailable("another review is being posted on that pull request");
    }
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  wait_until_.reset();
  return absl::OkStatus();
}

absl::Status WriteJournal::CheckStillOurs() const {
  RETURN_IF_ERROR(gateway_.Lease(task_.task_id()).status());
  ASSIGN_OR_RETURN(const TaskReader now, gateway_.Read(task_.task_id()));
  return now.trail().head().id == task_.trail().head().id
             ? absl::OkStatus()
             : Precondition("another gateway has taken the task over");
}

}  // namespace agentvault::gateway
