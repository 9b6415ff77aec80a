#include "services/ledger/maintenance/eraser.h"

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
    return Invalid("blobs: a request can list at most ", kMaxBlobs, " of them");
  }
  const std::scoped_lock lock(mutex_);
  ASSIGN_OR_RETURN(v1::EraseResponse response, RecordErasure(request, admin));
  RETURN_IF_ERROR(Purge());
  return response;
}

absl::Status Eraser::Sweep(std::optional<absl::Time> cutoff,
                           const std::stop_token& stop) {
  if (cutoff) RETURN_IF_ERROR(RecordErasuresBefore(*cutoff, stop));
  const std::scoped_lock lock(mutex_);
  return Purge();
}

// Goes by a seal's position in the log, since its own time may come from a
// wrong clock.
absl::Status Eraser::RecordErasuresBefore(absl::Time cutoff,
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
    RETURN_IF_ERROR(RecordErasure(request, "").status());
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::EraseResponse> Eraser::RecordErasure(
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
  std::map<std::string, uint64_t> to_erase =
      task.trail().Blobs(/*erased=*/false);
  if (!request.blobs().empty()) {
    const std::map<std::string, uint64_t> gone =
        task.trail().Blobs(/*erased=*/true);
    for (const std::string& hash : request.blobs()) {
      if (!to_erase.contains(hash) && !gone.contains(hash)) {
        return NotFound("the task has no blob ", OneLine(hash, 80));
      }
    }
    std::erase_if(to_erase, [&](const auto& blob) {
      return std::ranges::count(request.blobs(), blob.first) == 0;
    });
    for (const auto& [hash, size] : to_erase) erasure.add_blobs(hash);
  }
  if (to_erase.empty()) return response;
  response.set_blobs(to_erase.size());
  for (const auto& [hash, size] : to_erase) {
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
  if (first_evidence) RETURN_IF_ERROR(provenance_log_.Redact(*first_evidence));
  return store_.Write(purged, Durability::kSynced);
}

}  // namespace agentvault::ledger
