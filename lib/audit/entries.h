// Reading commits from a log that is not trusted.

#ifndef LIB_AUDIT_ENTRIES_H_
#define LIB_AUDIT_ENTRIES_H_

#include <cstdint>
#include <deque>
#include <future>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/record/commit.h"
#include "lib/record/ledger_api.h"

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

struct Page {
  Entries entries;
  // These two have one element for each entry.
  std::vector<std::string> leaf_hashes;
  std::vector<absl::StatusOr<Record>> records;
};

// Reads a range in order. The next few pages are fetched, hashed and opened
// meanwhile, each on a thread of its own.
class PageReader {
 public:
  // Each adds to the one before.
  enum class Detail : uint8_t { kLeafHashes, kStoredHashes, kRecords };

  PageReader(LogReader& log, uint64_t start, uint64_t end, Detail detail)
      : log_(log), end_(end), detail_(detail), unfetched_(start) {}

  // Positions rise, and may have gaps. Empty at the end, or at a long gap.
  absl::StatusOr<Page> Next();

 private:
  struct Fetch {
    uint64_t end;
    std::future<absl::StatusOr<Page>> page;
  };

  Fetch StartFetch(uint64_t start, uint64_t end) const;

  LogReader& log_;
  const uint64_t end_;
  const Detail detail_;
  uint64_t unfetched_;
  std::deque<Fetch> fetches_;
};

}  // namespace agentvault

#endif  // LIB_AUDIT_ENTRIES_H_
