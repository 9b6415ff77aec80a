#ifndef LIB_PROVENANCE_VERIFIER_H_
#define LIB_PROVENANCE_VERIFIER_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "lib/provenance/ledger_api.h"
#include "lib/provenance/note.h"

namespace agentvault {

struct VerifyOptions {
  // A task's id or a unique prefix. Empty means the whole log.
  std::string task_id;
  // Without it, the log is checked against the root key that it names itself.
  std::optional<VerifierKey> root_key;
  // Called now and then. An error ends the check.
  std::function<absl::Status(uint64_t checked, uint64_t total)> on_progress;
  // Gets each of the task's or the log's commits once it has been checked.
  std::function<void(const Record&)> on_record;
};

// Takes nothing that `ledger` says on trust: it recomputes every hash, and
// checks every signature, role, link and blob up to a signed checkpoint. A bad
// record is a verdict that is not ok. An error means that no verdict was
// reached.
absl::StatusOr<v1::Verdict> Verify(LedgerApi& ledger,
                                   const VerifyOptions& options);

}  // namespace agentvault

#endif  // LIB_PROVENANCE_VERIFIER_H_
