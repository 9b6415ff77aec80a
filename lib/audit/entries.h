// Reading commits from a log that is not trusted.

#ifndef LIB_AUDIT_ENTRIES_H_
#define LIB_AUDIT_ENTRIES_H_

#include <cstdint>
#include <future>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/provenance/commit.h"
#include "lib/provenance/ledger_api.h"

namespace agentvault {

using Entries = google::protobuf::RepeatedPtrField<v1::LogEntry>;

// Where an entry is, for a fault in bytes that cannot be read.
Record Locate(const v1::LogEntry& entry);

// Decodes it and checks its signature, but not who signed.
absl::StatusOr<Record> OpenEntry(const v1::LogEntry& entry);

// The same for each, on all cores: signatures are most of the work.
std::vector<absl::StatusOr<Record>> OpenEntries(const Entries& entries);

// A topic's entries from `start` up to `end`, in order.
absl::StatusOr<Entries> ListTopic(LogReader& log, const std::string& topic,
                                  uint64_t start, uint64_t end);

// Reads a range a page at a time, and fetches the next while this one is used.
class PageReader {
 public:
  PageReader(LogReader& log, uint64_t start, uint64_t end,
             bool with_tree_hashes);

  // Empty at the end. Positions rise, and may have gaps.
  absl::StatusOr<Entries> Next();

 private:
  void Prefetch();

  LogReader& log_;
  v1::ListCommitsRequest request_;
  std::future<absl::StatusOr<v1::ListCommitsResponse>> next_;
};

}  // namespace agentvault

#endif  // LIB_AUDIT_ENTRIES_H_
