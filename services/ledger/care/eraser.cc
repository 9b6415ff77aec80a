#include "services/ledger/care/eraser.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/record/commit.h"
#include "lib/task/task_reader.h"
#include "services/ledger/store/schema.h"

namespace agentvault::ledger {

absl::StatusOr<v1::EraseResponse> Eraser::Erase(const v1::EraseRequest& request,
                                                const std::string& admin) {
  constexpr int kMaxBlobs = 1000;
  if (request.blobs_size() > kMaxBlobs) {
    return Invalid("blobs: at most ", kMaxBlobs, " at a time");
  }
  const std::scoped_lock lock(mutex_);
  ASSIGN_OR_RETURN(v1::EraseResponse response, SignErasure(request, admin));
  RETURN_IF_ERROR(Purge());
  return response;
}

absl::Status Eraser::Sweep(std::optional<absl::Time> cutoff,
                           const std::stop_token& stop) {
  if (cutoff) RETURN_IF_ERROR(SignErasuresBefore(*cutoff, stop));
  const std::scoped_lock lock(mutex_);
  return Purge();
}

// By its place in the log, since a seal's own time may be a wrong clock's.
absl::Status Eraser::SignErasuresBefore(absl::Time cutoff,
                                        const std::stop_token& stop) {
  v1::TimeRange kept;
  kept.set_from(Timestamp(std::max(cutoff, absl::UnixEpoch())));
  ASSIGN_OR_RETURN(const v1::Range range, ledger_.FindRange(kept));
  for (uint64_t next = 0; !stop.stop_requested();) {
    ASSIGN_OR_RETURN(const auto oldest,
                     store_.Scan(schema::Unerased(), schema::Number(next), 1));
    // The range starts one commit early.
    if (oldest.empty() || schema::LastNumber(oldest[0].name) > range.start())
      break;
    next = schema::LastNumber(oldest[0].name) + 1;
    v1::EraseRequest request;
    request.set_task_id(oldest[0].value);
    const std::scoped_lock lock(mutex_);
    RETURN_IF_ERROR(SignErasure(request, "").status());
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::EraseResponse> Eraser::SignErasure(
    const v1::EraseRequest& request, const std::string& admin) {
  v1::EraseResponse response;
  ASSIGN_OR_RETURN(*response.mutable_task_id(),
                   ResolveTaskId(ledger_, request.task_id()));
  TaskReader task(ledger_, response.task_id());
  RETURN_IF_ERROR(task.Refresh());
  if (task.trail().seal() == nullptr) {
    return Precondition("the task has not ended; cancel it first");
  }

  Draft draft(response.task_id());
  v1::Erasure& erasure = *draft.commit().mutable_erasure();
  erasure.set_erased_by(admin);
  std::map<std::string, uint64_t> doomed = task.trail().Blobs(/*erased=*/false);
  if (!request.blobs().empty()) {
    const std::map<std::string, uint64_t> gone =
        task.trail().Blobs(/*erased=*/true);
    for (const std::string& hash : request.blobs()) {
      if (!doomed.contains(hash) && !gone.contains(hash)) {
        return NotFound("the task has no blob ", OneLine(hash, 80));
      }
    }
    std::erase_if(doomed, [&](const auto& blob) {
      return std::ranges::count(request.blobs(), blob.first) == 0;
    });
    for (const auto& [hash, size] : doomed) erasure.add_blobs(hash);
  }
  if (doomed.empty()) return response;
  response.set_blobs(doomed.size());
  for (const auto& [hash, size] : doomed) {
    response.set_bytes(response.bytes() + size);
  }
  RETURN_IF_ERROR(
      ledger_.Append(std::move(draft).Sign(key_.Current())).status());
  return response;
}

absl::Status Eraser::Purge() {
  ASSIGN_OR_RETURN(const std::vector<Row> tasks,
                   store_.Scan(schema::Unpurged(), "", SIZE_MAX));
  if (tasks.empty()) return absl::OkStatus();
  std::optional<Record> first_evidence;
  Batch purged;
  for (const Row& row : tasks) {
    TaskReader task(ledger_, row.name);
    RETURN_IF_ERROR(task.Refresh());
    Batch deletions;
    for (const auto& [hash, size] : task.trail().Blobs(/*erased=*/true)) {
      deletions.push_back({schema::Blob(row.name, hash), std::nullopt});
    }
    RETURN_IF_ERROR(store_.Write(deletions, Durability::kBuffered));
    for (const Record& record : task.trail().records()) {
      if (record.commit.has_evidence() &&
          (!first_evidence || record.position < first_evidence->position)) {
        first_evidence = record;
      }
    }
    purged.push_back({schema::Unpurged() + row.name, std::nullopt});
  }
  RETURN_IF_ERROR(store_.Compact(schema::Blob(tasks.front().name, ""),
                                 schema::Blob(tasks.back().name, "\xff")));
  if (first_evidence) RETURN_IF_ERROR(rows_.Redact(*first_evidence));
  return store_.Write(purged, Durability::kSynced);
}

}  // namespace agentvault::ledger
