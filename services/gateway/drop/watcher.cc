#include "services/gateway/drop/watcher.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/config/credentials.h"
#include "lib/metrics/metrics.h"
#include "services/gateway/config/config.h"
#include "services/gateway/drop/answers.h"
#include "services/gateway/repo/location.h"

namespace agentvault::gateway {
namespace {

using Fault = v1::DropEvent::Fault;

constexpr Metric kFaults = {"drop_faults_total",
                            "Problems found in the dead drop, by kind."};

constexpr Metric kPollSeconds = {
    "drop_poll_seconds", "Time taken by a poll that found something new."};
// They must fit in one commit.
constexpr size_t kMaxOwed = 2000;
// Whoever can push must not be able to fill the ledger with one push.
constexpr size_t kMaxFaultsInAPoll = 100;

// An empty one if the topic has none.
absl::StatusOr<v1::DropEvent> FirstEvent(LogReader& ledger,
                                         const std::string& topic,
                                         bool newest_first) {
  v1::ListCommitsRequest request;
  request.set_topic(topic);
  request.set_newest_first(newest_first);
  request.set_page_size(1);
  ASSIGN_OR_RETURN(const auto page, ledger.ListCommits(request));
  if (page.entries().empty()) return v1::DropEvent();
  ASSIGN_OR_RETURN(const Record record,
                   DecodeCommit(page.entries(0).commit(), 0));
  return record.commit.drop_event();
}

// Masked before it is cut, since half a credential has no shape.
std::string Explain(const absl::Status& error) {
  return OneLine(MaskCredentials(std::string(error.message())), 1000);
}

}  // namespace

void DropWatcher::Start() {
  thread_ = std::jthread([this](const std::stop_token& stop) {
    absl::Status before;
    for (Millis wait(0); SleepFor(stop, wait);) {
      // The timetable logs a mistake in the file.
      const ConfigFile config =
          LoadConfig(gateway_.settings).value_or(ConfigFile());
      const absl::Status polled =
          config.drop().repo().empty() ? absl::OkStatus() : Poll(config);
      if (std::exchange(before, polled) != polled && !polled.ok()) {
        LogWarning("polling the dead drop failed; it will be tried again",
                   {{"reason", polled.message()}});
      }
      wait = std::chrono::seconds(
          config.drop().repo().empty() ? 5 : config.drop().poll_seconds());
    }
  });
}

absl::Status DropWatcher::ReadProgress() {
  if (origin_.empty()) {
    v1::ResultNote unused;
    ASSIGN_OR_RETURN(origin_, AddKeys(gateway_.ledger, unused));
  }
  ASSIGN_OR_RETURN(progress_,
                   FirstEvent(gateway_.ledger, "drop", /*newest_first=*/true));
  progress_.mutable_progress();
  clock_ = std::max(clock_, progress_.progress().clock());
  return absl::OkStatus();
}

absl::Status DropWatcher::Poll(const ConfigFile& config) {
  const Clock::time_point start = Clock::now();
  ASSIGN_OR_RETURN(const bool is_ours, gateway_.HasDuty(kDropDuty));
  if (!is_ours) return absl::OkStatus();
  ASSIGN_OR_RETURN(
      const Location location,
      gateway_.Locate(config, config.drop().repo(), /*any_local=*/true));
  const DropLog log(gateway_.settings.home / "gateway/drop.git",
                    location.remote, MaxRepoBytes(config));
  RETURN_IF_ERROR(ReadProgress());
  const std::string before = ToStoredJson(progress_);
  // Another repository has a history of its own.
  const std::string repo = HashId({location.repo});
  if (progress_.progress().repo() != repo) progress_.clear_git_commit();
  progress_.mutable_progress()->set_repo(repo);
  ASSIGN_OR_RETURN(
      *progress_.mutable_git_commit(),
      log.ReadSince(
          progress_.git_commit(),
          {std::bind_front(&DropWatcher::TakeNote, this, config.drop()),
           std::bind_front(&DropWatcher::RecordFault, this)}));
  RETURN_IF_ERROR(AnswerTasksAtRest());
  std::vector<SignedNote> notes;
  notes.reserve(outbox_.size());
  for (const auto& [key, note] : outbox_) notes.push_back(note);
  RETURN_IF_ERROR(log.Add(progress_.git_commit(), notes).status());
  outbox_.clear();
  progress_.mutable_progress()->set_clock(clock_);
  if (ToStoredJson(progress_) == before) return absl::OkStatus();
  Draft draft;
  *draft.commit().mutable_drop_event() = progress_;
  RETURN_IF_ERROR(gateway_.Append(std::move(draft)));
  faults_.clear();

  ObserveSince(kPollSeconds, start);
  return absl::OkStatus();
}

absl::Status DropWatcher::TakeNote(const ConfigFile::Drop& drop,
                                   const SignedNote& note,
                                   const std::string& commit) {
  if (note.note.ledger() != origin_) return absl::OkStatus();
  ASSIGN_OR_RETURN(
      const v1::DropEvent seen,
      FirstEvent(gateway_.ledger, "note/" + note.id, /*newest_first=*/false));
  if (seen.has_note() && seen.note().sender().empty()) return absl::OkStatus();
  if (seen.has_note() && seen.git_commit() != commit) {
    return RecordFault(
        Fault::KIND_REPLAYED_NOTE,
        note.path() + ": the note was already received in the Git commit " +
            seen.git_commit(),
        commit);
  }
  const auto sender = std::ranges::find(drop.senders(), note.note.author(),
                                        &ConfigFile::Sender::key);
  if (sender == drop.senders().end() || note.note.has_result()) {
    return RecordFault(
        Fault::KIND_UNTRUSTED_KEY,
        absl::StrCat(note.path(), ": a ", note.kind(),
                     " note signed by the untrusted key ", note.note.author()),
        commit);
  }
  if (!seen.has_note())
    RETURN_IF_ERROR(RecordNote(note, sender->name(), commit));
  clock_ = std::max(clock_, note.note.clock());
  if (note.note.has_comment()) return absl::OkStatus();

  auto& owed = *progress_.mutable_progress()->mutable_owed();
  const absl::StatusOr<std::string> task_id =
      note.note.has_task() && owed.size() >= kMaxOwed
          ? Precondition(kMaxOwed,
                         " tasks from the dead drop are still open; approve or "
                         "reject some first")
          : ActOn(gateway_, scheduler_, note, *sender);
  if (IsTransient(task_id.status())) return task_id.status();
  if (!task_id.ok()) {
    v1::ResultNote result;
    result.set_answers(note.id);
    result.set_refusal(Explain(task_id.status()));
    return Answer(note.id, std::move(result));
  }
  if (owed[*task_id].note().empty()) owed[*task_id].set_note(note.id);
  owed[*task_id].set_told(false);
  return absl::OkStatus();
}

absl::Status DropWatcher::RecordFault(DropLog::FaultKind kind,
                                      const std::string& detail,
                                      const std::string& commit) {
  // Bad notes must not crowd out the more severe problems with the branch.
  const bool of_a_note =
      kind != Fault::KIND_FORCE_PUSH && kind != Fault::KIND_DELETED_BRANCH;
  if (!faults_.insert(commit + detail).second) return absl::OkStatus();
  Count(kFaults, {{"kind", NameOf(kind)}});
  if (of_a_note && faults_.size() > kMaxFaultsInAPoll) return absl::OkStatus();
  Draft draft;
  v1::DropEvent& event = *draft.commit().mutable_drop_event();
  event.set_git_commit(commit);
  event.mutable_fault()->set_kind(kind);
  *event.mutable_fault()->mutable_detail() =
      draft.AddBlob(faults_.size() == kMaxFaultsInAPoll
                        ? detail + "; any more in this push are only counted"
                        : detail);
  LogWarning("found a problem in the dead drop",
             {{"kind", NameOf(kind)}, {"detail", detail}});
  absl::Status appended = gateway_.Append(std::move(draft));
  if (!appended.ok()) faults_.erase(commit + detail);
  return appended;
}

absl::Status DropWatcher::RecordNote(const SignedNote& note,
                                     const std::string& sender,
                                     const std::string& commit) const {
  Draft draft;
  v1::DropEvent& event = *draft.commit().mutable_drop_event();
  event.set_git_commit(commit);
  event.mutable_note()->set_id(note.id);
  event.mutable_note()->set_kind(note.kind());
  event.mutable_note()->set_sender(sender);
  return gateway_.Append(std::move(draft));
}

absl::Status DropWatcher::AnswerTasksAtRest() {
  auto& owed = *progress_.mutable_progress()->mutable_owed();
  for (const auto& [task_id, debt] :
       std::map<std::string, v1::DropEvent::Owed>(owed.begin(), owed.end())) {
    v1::FindTaskRequest find;
    find.set_task_id(task_id);
    ASSIGN_OR_RETURN(const v1::TaskEntry entry, gateway_.ledger.FindTask(find));
    owed[task_id].set_told(entry.state() == v1::TASK_STATE_AWAITING_APPROVAL);
    if (!IsAtRest(entry.state()) || (debt.told() && !IsFinal(entry.state())))
      continue;
    const std::string key = task_id + NameOf(entry.state());
    if (!outbox_.contains(key)) {
      absl::StatusOr<v1::ResultNote> result = ResultOf(gateway_, task_id);
      if (IsTransient(result.status())) return result.status();
      v1::ResultNote note = result.value_or(v1::ResultNote());
      if (!result.ok()) {
        note.set_refusal(absl::StrCat(
            "task ", task_id, " has no receipt: ", Explain(result.status())));
      }
      note.set_answers(debt.note());
      RETURN_IF_ERROR(Answer(key, std::move(note)));
    }
    if (IsFinal(entry.state())) owed.erase(task_id);
  }
  return absl::OkStatus();
}

absl::Status DropWatcher::Answer(const std::string& key,
                                 v1::ResultNote result) {
  if (outbox_.contains(key)) return absl::OkStatus();
  v1::DropNote note;
  note.set_clock(++clock_);
  *note.mutable_result() = std::move(result);
  ASSIGN_OR_RETURN(*note.mutable_ledger(),
                   AddKeys(gateway_.ledger, *note.mutable_result()));
  absl::StatusOr<SignedNote> made =
      SignedNote::Sign(note, gateway_.key.Current());
  if (!made.ok()) {
    note.mutable_result()->clear_receipt();
    note.mutable_result()->clear_preview();
    note.mutable_result()->set_refusal(
        "the result is too large for a note; see it at the gateway");
    made = SignedNote::Sign(note, gateway_.key.Current());
  }
  RETURN_IF_ERROR(made.status());
  RETURN_IF_ERROR(RecordNote(*made, "", ""));
  outbox_.emplace(key, *std::move(made));
  return absl::OkStatus();
}

}  // namespace agentvault::gateway
