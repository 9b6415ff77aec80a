#ifndef LIB_AUDIT_CONTINUITY_H_
#define LIB_AUDIT_CONTINUITY_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/audit/anchor.h"
#include "lib/audit/verifier.h"
#include "lib/record/ledger_api.h"
#include "lib/tlog/merkle.h"
#include "lib/tlog/signed_note.h"

namespace agentvault {

// Holds a log to what was known of it before: kept checkpoints, witnesses, and
// the loss that it may name. Only these can show a lost tail or a fork. Its
// arguments must outlive it.
class Continuity {
 public:
  Continuity(LogReader& log, Anchor& anchor, const VerifyOptions& options,
             v1::Verdict& verdict)
      : log_(log), anchor_(anchor), options_(options), verdict_(verdict) {}

  // What shows without reading a commit: another log, a loss, a rollback.
  absl::Status Begin();

  // Takes the tree at each size that is recomputed, which saves asking for a
  // proof.
  void Observe(const merkle::Frontier& tree);

  // Call once the commits before `end` are known to be in the anchor's tree.
  absl::Status Finish(uint64_t end);

 private:
  absl::Status CheckLoss();
  absl::Status CheckKept(const CheckpointNote& kept);
  absl::Status CheckWitness(const VerifierKey& witness, uint64_t end);

  LogReader& log_;
  Anchor& anchor_;
  const VerifyOptions& options_;
  v1::Verdict& verdict_;
  std::vector<CheckpointNote> kept_;
  // By size; empty until it is recomputed.
  std::map<uint64_t, std::string> roots_;
};

}  // namespace agentvault

#endif  // LIB_AUDIT_CONTINUITY_H_
