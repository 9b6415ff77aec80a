#include "lib/record/ledger_api.h"

#include <utility>

#include "lib/base/status.h"

namespace agentvault {

absl::StatusOr<std::string> ResolveTaskId(LogReader& ledger,
                                          const std::string& prefix) {
  v1::FindTaskRequest request;
  request.set_task_id(prefix);
  ASSIGN_OR_RETURN(const v1::TaskEntry entry, ledger.FindTask(request));
  return entry.task_id();
}

absl::Status ReadTopic(LogReader& ledger, const std::string& topic,
                       const std::function<absl::Status(Record)>& visit,
                       uint64_t start, Millis wait) {
  v1::ListCommitsRequest request;
  request.set_topic(topic);
  request.set_start_position(start);
  request.set_wait_ms(wait.count());
  do {
    ASSIGN_OR_RETURN(const auto page, ledger.ListCommits(request));
    for (const v1::LogEntry& entry : page.entries()) {
      absl::StatusOr<Record> record =
          DecodeCommit(entry.commit(), entry.position());
      if (!record.ok()) {
        return absl::DataLossError(
            absl::StrCat("the commit at position ", entry.position(),
                         " is damaged: ", record.status().message()));
      }
      RETURN_IF_ERROR(visit(*std::move(record)));
    }
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return absl::OkStatus();
}

absl::StatusOr<std::optional<std::string>> ReadBlobIfKept(
    LedgerApi& ledger, const std::string& task_id,
    const v1::BlobRef& reference) {
  if (reference.size() == 0) return std::string();
  v1::GetBlobRequest request;
  request.set_task_id(task_id);
  request.set_hash(reference.hash());
  absl::StatusOr<v1::Blob> blob = ledger.GetBlob(request);
  if (absl::IsFailedPrecondition(blob.status())) return std::nullopt;
  if (!blob.ok() && !absl::IsNotFound(blob.status())) return blob.status();
  if (!blob.ok() || !BlobMatches(*blob, reference)) {
    return absl::DataLossError(
        absl::StrCat("the blob ", reference.hash(), " is missing or damaged"));
  }
  return std::move(*blob->mutable_content());
}

absl::StatusOr<std::string> ReadBlob(LedgerApi& ledger,
                                     const std::string& task_id,
                                     const v1::BlobRef& reference) {
  ASSIGN_OR_RETURN(std::optional<std::string> content,
                   ReadBlobIfKept(ledger, task_id, reference));
  return std::move(content).value_or(kErased);
}

}  // namespace agentvault
