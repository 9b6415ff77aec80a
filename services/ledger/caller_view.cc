#include "services/ledger/caller_view.h"

#include <map>
#include <utility>

#include "lib/access/ownership.h"
#include "lib/access/roles.h"
#include "lib/base/status.h"
#include "services/ledger/store/indexer.h"
#include "services/ledger/store/schema.h"

namespace agentvault::ledger {
namespace {

// A task's id is a UUIDv4, which this is not.
constexpr const char* kAbsentTask = "00000000-0000-0000-0000-000000000000";

}  // namespace

bool CallerView::SeesAllCommits() const {
  return !IsHeldToOwnTasks(caller_, "Ledger.ListCommits");
}

absl::Status CallerView::OnlyOwnTasks() const {
  return absl::PermissionDeniedError(
      absl::StrCat("'", caller_.name(),
                   "' is a submitter, and may read only its own tasks; specify "
                   "one of them"));
}

absl::StatusOr<std::string> CallerView::OwnOrAbsent(
    const std::string& task_id) const {
  ASSIGN_OR_RETURN(const bool is_own,
                   IsOwnTask(ledger_, caller_.name(), task_id));
  return is_own ? task_id : kAbsentTask;
}

absl::StatusOr<v1::ListCommitsResponse> CallerView::ListCommits(
    v1::ListCommitsRequest request) const {
  if (!SeesAllCommits() && request.topic() != "keys") {
    if (!IsUuid(request.topic())) return OnlyOwnTasks();
    ASSIGN_OR_RETURN(*request.mutable_topic(), OwnOrAbsent(request.topic()));
  }
  return ledger_.ListCommits(request);
}

absl::StatusOr<v1::ListCommitsResponse> CallerView::ListEvidence(
    v1::ListEvidenceRequest request) const {
  if (SeesAllCommits()) return ledger_.reader().ListEvidence(request);
  const size_t size = PageSize(request.page_size());
  request.clear_page_size();
  v1::ListCommitsResponse own;
  std::map<std::string, bool> is_own;
  do {
    ASSIGN_OR_RETURN(const auto page, ledger_.reader().ListEvidence(request));
    for (const v1::LogEntry& entry : page.entries()) {
      ASSIGN_OR_RETURN(const Record record, DecodeStored(entry));
      const std::string& task_id = record.commit.task();
      if (!is_own.contains(task_id)) {
        ASSIGN_OR_RETURN(is_own[task_id],
                         IsOwnTask(ledger_, caller_.name(), task_id));
      }
      if (!is_own[task_id]) continue;
      if (std::cmp_equal(own.entries_size(), size)) {
        own.set_next_page_token(
            MakePageToken(schema::Number(entry.position())));
        return own;
      }
      *own.add_entries() = entry;
    }
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return own;
}

absl::Status CallerView::CheckMayReadContent(const std::string& task_id) const {
  RETURN_IF_ERROR(Authorize(caller_, "Ledger.GetBlobs"));
  if (!IsHeldToOwnTasks(caller_, "Ledger.GetBlobs")) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool is_own,
                   IsOwnTask(ledger_, caller_.name(), task_id));
  if (is_own) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat(
      "'", caller_.name(), "' may read the content of only its own tasks"));
}

absl::StatusOr<std::string> CallerView::BlobOwner(
    const std::string& task_id) const {
  if (!SeesAllCommits() && IsHeldToOwnTasks(caller_, "Ledger.GetBlobs"))
    return OwnOrAbsent(task_id);
  // A caller who is also an auditor would report a hidden blob as missing.
  RETURN_IF_ERROR(CheckMayReadContent(task_id));
  return task_id;
}

absl::StatusOr<v1::Blob> CallerView::GetBlob(v1::GetBlobRequest request) const {
  ASSIGN_OR_RETURN(*request.mutable_task_id(), BlobOwner(request.task_id()));
  return ledger_.GetBlob(request);
}

absl::StatusOr<v1::GetBlobsResponse> CallerView::GetBlobs(
    const v1::GetBlobsRequest& request) const {
  // The reader refuses a request that is too long.
  if (!IsHeldToOwnTasks(caller_, "Ledger.GetBlobs") ||
      std::cmp_greater(request.blobs_size(), PageSize(0))) {
    return ledger_.GetBlobs(request);
  }
  v1::GetBlobsRequest allowed = request;
  std::map<std::string, std::string> owners;
  for (v1::GetBlobRequest& blob : *allowed.mutable_blobs()) {
    if (!owners.contains(blob.task_id())) {
      ASSIGN_OR_RETURN(owners[blob.task_id()], BlobOwner(blob.task_id()));
    }
    blob.set_task_id(owners[blob.task_id()]);
  }
  return ledger_.GetBlobs(allowed);
}

absl::StatusOr<v1::TaskEntry> CallerView::FindTask(
    const v1::FindTaskRequest& request) const {
  if (!request.has_request_key())
    return FindTaskFor(ledger_, caller_, "Ledger.FindTask", request.task_id());
  absl::StatusOr<v1::TaskEntry> found = ledger_.FindTask(request);
  if (SeesAllCommits()) return found;
  if (found.ok()) {
    ASSIGN_OR_RETURN(const bool is_own,
                     IsOwnTask(ledger_, caller_.name(), found->task_id()));
    if (is_own) return found;
  } else if (!absl::IsNotFound(found.status())) {
    return found;
  }
  return NotFound("no task has that request key");
}

absl::StatusOr<v1::ListTaskEntriesResponse> CallerView::ListTaskEntries(
    v1::ListTaskEntriesRequest request) const {
  if (!SeesAllCommits()) {
    if (!request.subject().empty()) return OnlyOwnTasks();
    request.set_subject(SubmitterSubject(caller_.name()));
  }
  return ledger_.ListTaskEntries(request);
}

absl::StatusOr<std::string> CallerView::ScopeOf(
    const std::string& task_id) const {
  if (task_id.empty()) {
    if (SeesAllCommits()) return task_id;
    return OnlyOwnTasks();
  }
  absl::StatusOr<v1::TaskEntry> entry =
      FindTaskFor(ledger_, caller_, "Ledger.FindTask", task_id);
  // A damaged index is for the verifier to report, as a verdict.
  if (!entry.ok() && SeesAllCommits()) return task_id;
  RETURN_IF_ERROR(entry.status());
  return entry->task_id();
}

}  // namespace agentvault::ledger
