#include "lib/audit/entries.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

#include "lib/base/status.h"
#include "lib/provenance/crypto.h"
#include "lib/provenance/fault.h"

namespace agentvault {
namespace {

// Moves the request past the page, which must have been within it.
absl::Status StepOver(const Entries& page, v1::ListCommitsRequest& request) {
  for (const v1::LogEntry& entry : page) {
    if (entry.position() < request.start_position() ||
        entry.position() >= request.end_position()) {
      return FaultIn(Locate(entry), v1::Fault::KIND_REORDERED,
                     "it is listed out of order");
    }
    request.set_start_position(entry.position() + 1);
  }
  return absl::OkStatus();
}

}  // namespace

Record Locate(const v1::LogEntry& entry) {
  return {.id = entry.has_commit() ? HashId({entry.commit().data()}) : "",
          .position = entry.position(),
          .commit = {}};
}

absl::StatusOr<Record> OpenEntry(const v1::LogEntry& entry) {
  if (!entry.has_commit()) {
    return FaultAt(entry.position(), v1::Fault::KIND_DELETED,
                   "the ledger lists a commit here, and there is none");
  }
  absl::StatusOr<Record> record =
      DecodeCommit(entry.commit(), entry.position());
  if (!record.ok())
    return FaultIn(Locate(entry), v1::Fault::KIND_EDITED,
                   record.status().message());
  if (!HasValidSignature(entry.commit(), record->commit)) {
    return FaultIn(*record, v1::Fault::KIND_EDITED,
                   "its signature does not match its bytes");
  }
  return record;
}

std::vector<absl::StatusOr<Record>> OpenEntries(const Entries& entries) {
  constexpr int kEntriesPerHelper = 32;
  std::vector<absl::StatusOr<Record>> records(entries.size());
  std::atomic<int> next = 0;
  const auto work = [&] {
    for (int i = next++; i < entries.size(); i = next++)
      records[i] = OpenEntry(entries[i]);
  };
  const int cores =
      std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  std::vector<std::jthread> helpers(
      std::min(entries.size() / kEntriesPerHelper, cores - 1));
  for (std::jthread& helper : helpers) helper = std::jthread(work);
  work();
  helpers.clear();
  return records;
}

absl::StatusOr<Entries> ListTopic(LogReader& log, const std::string& topic,
                                  uint64_t start, uint64_t end) {
  Entries all;
  v1::ListCommitsRequest request;
  request.set_topic(topic);
  request.set_start_position(start);
  request.set_end_position(end);
  while (request.start_position() < end) {
    ASSIGN_OR_RETURN(const auto page, log.ListCommits(request));
    RETURN_IF_ERROR(StepOver(page.entries(), request));
    all.MergeFrom(page.entries());
    if (page.entries().empty() || page.next_page_token().empty()) break;
  }
  return all;
}

PageReader::PageReader(LogReader& log, uint64_t start, uint64_t end,
                       bool with_tree_hashes)
    : log_(log) {
  request_.set_start_position(start);
  request_.set_end_position(end);
  request_.set_with_tree_hashes(with_tree_hashes);
  Prefetch();
}

void PageReader::Prefetch() {
  if (request_.start_position() >= request_.end_position()) return;
  next_ = std::async(std::launch::async, [&log = log_, request = request_] {
    return log.ListCommits(request);
  });
}

absl::StatusOr<Entries> PageReader::Next() {
  if (!next_.valid()) return Entries();
  ASSIGN_OR_RETURN(v1::ListCommitsResponse page, next_.get());
  RETURN_IF_ERROR(StepOver(page.entries(), request_));
  if (!page.entries().empty()) Prefetch();
  return std::move(*page.mutable_entries());
}

}  // namespace agentvault
