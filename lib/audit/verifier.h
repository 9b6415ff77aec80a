#ifndef LIB_AUDIT_VERIFIER_H_
#define LIB_AUDIT_VERIFIER_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/audit.pb.h"
#include "lib/record/commit.h"
#include "lib/record/ledger_api.h"
#include "lib/task/trail.h"
#include "lib/tlog/signed_note.h"

namespace agentvault {

struct VerifyOptions {
  // What to check. With none of these, the whole log.
  std::string task_id;  // Or a unique prefix.
  v1::TimeRange time;
  std::optional<v1::Range> range;
  std::optional<CheckpointNote> since;  // Also counts as one of `kept`.

  // Only hash the commits. A task is checked in full all the same.
  bool quick = false;
  v1::Content content = v1::CONTENT_ALL;

  // Without it, the log is checked against the root key that it names itself.
  std::optional<VerifierKey> root_key;
  // The log must have grown from each.
  std::vector<CheckpointNote> kept;
  // Each must have cosigned all that is checked.
  std::vector<VerifierKey> witnesses;
  // Says whether the caller accepts the loss that the log with this origin
  // names.
  std::function<bool(const std::string& origin, const v1::Loss&)> accepts_loss;

  // Called now and then. An error from either ends the check.
  std::function<absl::Status(uint64_t checked, uint64_t total)> on_progress;
  // Gets each commit of the task or the range. Trust it once the verdict is ok.
  std::function<absl::Status(const Record&, const v1::SignedCommit&)> on_record;
  // Gets each task that has a set-up, once, as far as the check reads it. Trust
  // it once the verdict is ok. DataLoss from it fails the verdict.
  std::function<absl::Status(const Trail&)> on_checked_task;
};

// Takes nothing that `log` says on trust: it recomputes every hash, and checks
// every signature, role, link and blob up to a signed checkpoint. A bad record
// is a verdict that is not ok. An error means that no verdict was reached.
absl::StatusOr<v1::Verdict> Verify(LogReader& log,
                                   const VerifyOptions& options);

// InvalidArgument, naming the field, if the request is malformed.
absl::StatusOr<VerifyOptions> OptionsFor(const v1::VerifyRequest& request);

// For the log's own operator, who is the one that named the loss.
inline bool AcceptAnyLoss(const std::string& /*origin*/,
                          const v1::Loss& /*loss*/) {
  return true;
}

}  // namespace agentvault

#endif  // LIB_AUDIT_VERIFIER_H_
