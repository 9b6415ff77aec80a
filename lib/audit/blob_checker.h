#ifndef LIB_AUDIT_BLOB_CHECKER_H_
#define LIB_AUDIT_BLOB_CHECKER_H_

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "lib/audit/anchor.h"
#include "lib/record/commit.h"
#include "lib/record/ledger_api.h"

namespace agentvault {

// Rehashes the blobs that commits name, many to a call, and accounts in the
// verdict for those that are absent. Its arguments must outlive it.
class BlobChecker {
 public:
  BlobChecker(LogReader& log, Anchor& anchor, v1::Content content,
              v1::Verdict& verdict)
      : log_(log), anchor_(anchor), content_(content), verdict_(verdict) {}

  // Queues those of the record's blobs that are not in `seen`, and adds them to
  // it.
  void Add(const Record& record, std::set<std::string>& seen);

  absl::Status Flush();

  // Takes an erasure that is known to be in the log.
  absl::Status Confirm(const Record& erasure);

  // Proves the erasures that were cited and never met.
  absl::Status Finish();

 private:
  struct Wanted {
    std::string task_id;
    v1::BlobRef reference;
    Record named_by;  // Without its body.
  };

  // The log says that the commit with this id erased a blob.
  struct Claim {
    std::string erasure;
    uint64_t named_at;
    std::string task_id;
  };

  absl::Status Check(const Wanted& wanted, const v1::BlobResult& result);
  absl::Status CheckErased(const Wanted& wanted, const v1::LogEntry& entry);
  absl::Status ProveErasure(uint64_t position, const Claim& claim);
  void Withhold(const Wanted& wanted);

  LogReader& log_;
  Anchor& anchor_;
  v1::Content content_;
  v1::Verdict& verdict_;
  std::deque<Wanted> queue_;
  std::map<uint64_t, Claim> claims_;
  // An erased task's blobs all cite the same one.
  Record last_erasure_;
};

// A blob's content, or nothing if it is absent. A fault if it is not what
// `reference` names.
absl::StatusOr<std::optional<std::string>> FetchBlob(
    LogReader& log, const std::string& task_id, const v1::BlobRef& reference);

}  // namespace agentvault

#endif  // LIB_AUDIT_BLOB_CHECKER_H_
