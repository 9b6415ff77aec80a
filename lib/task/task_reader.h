#ifndef LIB_TASK_TASK_READER_H_
#define LIB_TASK_TASK_READER_H_

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agentvault/v1/agents.pb.h"
#include "agentvault/v1/chore.pb.h"
#include "lib/base/proto_json.h"
#include "lib/record/ledger_api.h"
#include "lib/task/trail.h"

namespace agentvault {

// Follows one task in the ledger. Not thread-safe. `ledger` must outlive it.
class TaskReader {
 public:
  TaskReader(LedgerApi& ledger, std::string task_id)
      : ledger_(ledger), task_id_(std::move(task_id)) {}

  // Reads what is new, waiting up to `wait` for something to be. NotFound if
  // the task has no commits.
  absl::Status Refresh(Millis wait = Millis(0));

  // Refresh, for a reader that was put aside. If the ledger no longer has its
  // latest commit, as after a restore, it reads the task again from the start.
  absl::Status Resume();

  // About how much memory it holds.
  size_t bytes() const { return trail_bytes_ + blob_bytes_; }

  const std::string& task_id() const { return task_id_; }
  const Trail& trail() const { return trail_; }

  // A reference that is not set gives "", and an erased blob nothing.
  absl::StatusOr<std::optional<std::string>> BlobIfKept(
      const v1::BlobRef& reference);
  // The same, for showing: an erased blob gives kErased.
  absl::StatusOr<std::string> Blob(const v1::BlobRef& reference);

  // Fetches the small ones among these in few calls, so that Blob need not make
  // one for each. What goes wrong is left for Blob to report.
  void ReadAhead(const std::vector<v1::BlobRef>& references);

  template <typename Message>
  absl::StatusOr<Message> BlobAs(const v1::BlobRef& reference) {
    ASSIGN_OR_RETURN(const std::optional<std::string> text,
                     BlobIfKept(reference));
    if (!text) return Message();
    return ParseJsonAs<Message>(*text);
  }

  absl::StatusOr<v1::Chore> Chore() {
    return BlobAs<v1::Chore>(trail_.submission().chore());
  }

  absl::StatusOr<v1::Agent> Agent() {
    return BlobAs<v1::Agent>(trail_.submission().agent().definition());
  }

  // The arguments of an `exec`.
  absl::StatusOr<std::vector<std::string>> ExecCommand();

  // A step's kept output, with a line in place of any bytes that were dropped.
  absl::StatusOr<std::string> OutputText(const v1::Output& output);

 private:
  absl::Status Add(Record record);
  void KeepBlob(const std::string& hash, std::optional<std::string> content);

  LedgerApi& ledger_;
  std::string task_id_;
  Trail trail_;
  std::map<std::string, std::optional<std::string>> small_blobs_;
  size_t trail_bytes_ = 0;
  size_t blob_bytes_ = 0;
};

}  // namespace agentvault

#endif  // LIB_TASK_TASK_READER_H_
