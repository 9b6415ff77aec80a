#include "lib/audit/entries.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

#include "lib/base/status.h"
#include "lib/crypto/crypto.h"
#include "lib/record/fault.h"

namespace agentvault {
namespace {

// Moves the request past the page, which must have been within it.
absl::Status StepOver(const Entries& page, v1::ListCommitsRequest& request) {
  for (const v1::LogEntry& entry : page) {
    if (entry.position() < request.start_position() ||
        entry.position() >= request.end_position()) {
      return FaultIn(Locate(entry), v1::Fault::KIND_REORDERED,
                     "the commit is listed out of order");
    }
    request.set_start_position(entry.position() + 1);
  }
  return absl::OkStatus();
}

int Cores() {
  static const int kCores =
      std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  return kCores;
}

absl::StatusOr<Page> ReadPage(LogReader& log, uint64_t start, uint64_t end,
                              PageReader::Detail detail) {
  v1::ListCommitsRequest request;
  request.set_start_position(start);
  request.set_end_position(end);
  request.set_with_tree_hashes(detail >= PageReader::Detail::kStoredHashes);
  ASSIGN_OR_RETURN(v1::ListCommitsResponse reply, log.ListCommits(request));
  RETURN_IF_ERROR(StepOver(reply.entries(), request));

  Page page{.entries = std::move(*reply.mutable_entries())};
  for (const v1::LogEntry& entry : page.entries) {
    page.leaf_hashes.push_back(LeafHashOf(entry.commit()));
    if (detail == PageReader::Detail::kRecords) {
      page.records.push_back(OpenEntry(entry));
    }
  }
  return page;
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
                   "the ledger lists a commit here, but it is missing");
  }
  absl::StatusOr<Record> record =
      DecodeCommit(entry.commit(), entry.position());
  if (!record.ok()) {
    return FaultIn(Locate(entry), v1::Fault::KIND_EDITED,
                   record.status().message());
  }
  if (!HasValidSignature(entry.commit(), record->commit)) {
    return FaultIn(*record, v1::Fault::KIND_EDITED,
                   "the commit's signature does not match its content");
  }
  return record;
}

std::vector<absl::StatusOr<Record>> OpenEntries(const Entries& entries) {
  constexpr int kEntriesPerHelper = 32;
  std::vector<absl::StatusOr<Record>> records(entries.size());
  std::atomic<int> next = 0;
  const auto work = [&] {
    for (int i = next++; i < entries.size(); i = next++) {
      records[i] = OpenEntry(entries[i]);
    }
  };

  std::vector<std::jthread> helpers(
      std::min(entries.size() / kEntriesPerHelper, Cores() - 1));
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

PageReader::Fetch PageReader::StartFetch(uint64_t start, uint64_t end) const {
  return {end, std::async(std::launch::async, ReadPage, std::ref(log_), start,
                          end, detail_)};
}

absl::StatusOr<Page> PageReader::Next() {
  constexpr uint64_t kPageSize = 1000;
  constexpr int kMostAhead = 16;
  while (unfetched_ < end_ &&
         std::ssize(fetches_) < std::min(Cores() + 2, kMostAhead)) {
    const uint64_t start = unfetched_;
    unfetched_ += std::min(kPageSize, end_ - start);
    fetches_.push_back(StartFetch(start, unfetched_));
  }
  if (fetches_.empty()) return Page();

  Fetch fetch = std::move(fetches_.front());
  fetches_.pop_front();
  ASSIGN_OR_RETURN(Page page, fetch.page.get());
  // A page of large commits may end early.
  const uint64_t reached =
      page.entries.empty() ? fetch.end : page.entries.rbegin()->position() + 1;
  if (reached < fetch.end) fetches_.push_front(StartFetch(reached, fetch.end));
  return page;
}

}  // namespace agentvault
