// The checks that `verify` has found.

#ifndef CLI_AUDIT_PROOF_TEXT_H_
#define CLI_AUDIT_PROOF_TEXT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "lib/audit/signed_checks.h"
#include "lib/base/json.h"

namespace agentvault::cli {

// Gathers the signed checks of the tasks that a verification meets. Use them
// only once its verdict is ok.
class Proofs {
 public:
  // `log` must outlive it.
  explicit Proofs(LogReader& log) : log_(log) {}

  // For VerifyOptions::on_checked_task.
  absl::Status Add(const Trail& trail);

  // A task's own verdict needs no heading for it.
  std::string ToText(bool of_task) const;
  // Sets `proofs` and, in a task's own verdict, `checks`.
  void AddTo(Json& verdict, bool of_task) const;

 private:
  LogReader& log_;
  std::vector<SignedChecks> tasks_;
  uint64_t unlisted_ = 0;
};

}  // namespace agentvault::cli

#endif  // CLI_AUDIT_PROOF_TEXT_H_
