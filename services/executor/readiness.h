#ifndef SERVICES_EXECUTOR_READINESS_H_
#define SERVICES_EXECUTOR_READINESS_H_

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "agentvault/v1/executor.pb.h"
#include "lib/crypto/key_file.h"
#include "lib/record/ledger_api.h"
#include "services/executor/policy/policy.h"
#include "services/executor/record/pins.h"
#include "services/executor/sandbox/admission.h"
#include "services/executor/sandbox/pool.h"

namespace agentvault::executor {

// The digest of the image that came with this release, or "".
std::string ShippedDigest(const Settings& settings, const std::string& backend);

// The preconditions for running a step: a back end that answers, pins for what
// this release ships, and a recorded self-test of each image that finds the
// required protections. Each is established once, as soon as possible.
// Thread-safe.
class Readiness {
 public:
  // All of these must outlive it.
  Readiness(LedgerApi& ledger, const KeyFile& key, const Policy& policy,
            Backend& backend, Pins& pins, Pool& pool, Admission& admission,
            std::string shipped_digest)
      : ledger_(ledger),
        key_(key),
        policy_(policy),
        backend_(backend),
        pins_(pins),
        pool_(pool),
        admission_(admission),
        shipped_digest_(std::move(shipped_digest)) {}

  absl::StatusOr<HostFacts> Connect();
  // Nothing until the back end has connected.
  std::optional<HostFacts> host();

  // With the limits that the profile gets on this host.
  absl::StatusOr<SandboxSpec> SpecFor(Profile profile);
  // The id of the self-test's commit. FailedPrecondition if a required
  // protection is missing.
  absl::StatusOr<std::string> SelfTestFor(const SandboxSpec& spec);

  // Does all of it for the default profile, and keeps a spare.
  absl::Status WarmUp();

  Pinnable ImageOf(const SandboxSpec& spec) const;
  v1::ExecutorStatus status();

 private:
  struct Tested {
    std::string commit;
    v1::SelfTest result;
  };

  absl::Status PinWhatShips();
  absl::StatusOr<Tested> RunSelfTest(const SandboxSpec& spec);
  std::string PinNameOf(const std::string& image) const;

  LedgerApi& ledger_;
  const KeyFile& key_;
  const Policy& policy_;
  Backend& backend_;
  Pins& pins_;
  Pool& pool_;
  Admission& admission_;
  const std::string shipped_digest_;

  // Held while the slow work is done.
  std::mutex work_mutex_;
  std::optional<HostFacts> connected_;
  bool pinned_ = false;
  std::map<std::string, Tested> tests_by_digest_;

  std::mutex status_mutex_;
  v1::ExecutorStatus status_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_READINESS_H_
