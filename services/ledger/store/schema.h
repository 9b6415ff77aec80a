// The keys of the ledger's database.

#ifndef SERVICES_LEDGER_STORE_SCHEMA_H_
#define SERVICES_LEDGER_STORE_SCHEMA_H_

#include <cstdint>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "services/ledger/store/store.h"

namespace agentvault::ledger::schema {

// A database with another index version has its indexes rebuilt.
inline constexpr absl::string_view kIndexVersion = "3";

inline constexpr size_t kNumberWidth = 16;

// Fixed-width hex, so that numbers sort and `ldb` shows them.
inline std::string Number(uint64_t value) {
  return absl::StrCat(absl::Hex(value, absl::kZeroPad16));
}

// Reads the number that `name` ends with; 0 if there is none.
inline uint64_t LastNumber(absl::string_view name) {
  uint64_t value = 0;
  if (name.size() > kNumberWidth) {
    name.remove_prefix(name.size() - kNumberWidth);
  }
  return absl::SimpleHexAtoi(name, &value) ? value : 0;
}

// The log.
inline Key Format() { return {Table::kLog, "format"}; }
inline Key Checkpoint() { return {Table::kLog, "checkpoint"}; }
// + position: the signature, then the commit.
inline Key Commits() { return {Table::kLog, "commit/"}; }
// + index: the hash of that aligned block of 2^level leaves.
inline Key TreeLevel(int level) {
  return {Table::kLog, absl::StrCat("tree/", level, "/")};
}
inline Key TreeNode(int level, uint64_t index) {
  return TreeLevel(level) + Number(index);
}
// The salt, then the content.
inline Key Blob(const std::string& task_id, const std::string& hash) {
  return {Table::kBlobs, absl::StrCat(task_id, "/", hash)};
}

// The remaining rows can be rebuilt from the log.
inline Key IndexVersion() { return {Table::kIndex, "version"}; }
// + commit id: its position.
inline Key Ids() { return {Table::kIndex, "id/"}; }
// + position.
inline Key Topic(const std::string& topic) {
  return {Table::kIndex, absl::StrCat("topic/", topic, "/")};
}
// + task id: a TaskEntry.
inline Key Tasks() { return {Table::kIndex, "task/"}; }
// + the submission's position: the task's id. State 0 holds every task.
inline Key TasksInState(int state) {
  return {Table::kIndex, absl::StrCat("state/", state, "/")};
}
// + time + position: the task's id.
inline Key TasksByTime() { return {Table::kIndex, "time/"}; }
// + the submission's position: the task's id. A task is listed under its
// subject, its memory key and its submitter.
inline Key TasksAbout(const std::string& subject) {
  return {Table::kIndex, absl::StrCat("subject/", subject, "/")};
}
// + quarter of an hour since the epoch: a Tally. Quarter 0 holds all time.
inline Key Tallies() { return {Table::kIndex, "tally/"}; }
// + request key: the task's id.
inline Key Requests() { return {Table::kIndex, "request/"}; }
// + position. Class 0 holds all evidence.
inline Key Evidence(int block_class) {
  return {Table::kIndex, absl::StrCat("evidence/", block_class, "/")};
}
// + class: how much evidence it has.
inline Key EvidenceCounts() { return {Table::kIndex, "count/"}; }
// + POSIX second + position: the last position of the run of commits that
// starts there and has that time.
inline Key Runs() { return {Table::kIndex, "run/"}; }
// The time that retention goes by.
inline Key TrustedTime() { return {Table::kIndex, "trusted-time"}; }
// + position.
inline Key Erasures(const std::string& task_id) {
  return {Table::kIndex, absl::StrCat("erasure/", task_id, "/")};
}
// + task id: present while blobs that it erased may still be on disk.
inline Key Unpurged() { return {Table::kIndex, "unpurged/"}; }
// + the seal's position: the task's id, until all of its blobs are erased.
inline Key Unerased() { return {Table::kIndex, "unerased/"}; }
// + task id: present once it has a cancellation.
inline Key Cancellations() { return {Table::kIndex, "cancelled/"}; }
// + task id: the holder, then the POSIX millisecond at which it expires.
inline Key Leases() { return {Table::kIndex, "lease/"}; }

}  // namespace agentvault::ledger::schema

#endif  // SERVICES_LEDGER_STORE_SCHEMA_H_
