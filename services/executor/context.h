#ifndef SERVICES_EXECUTOR_CONTEXT_H_
#define SERVICES_EXECUTOR_CONTEXT_H_

#include <atomic>
#include <memory>

#include "lib/crypto/key_file.h"
#include "lib/record/ledger_api.h"
#include "services/executor/check_cache.h"
#include "services/executor/egress/model_relay.h"
#include "services/executor/egress/proxy.h"
#include "services/executor/policy/policy.h"
#include "services/executor/readiness.h"
#include "services/executor/record/pins.h"
#include "services/executor/record/spool.h"
#include "services/executor/sandbox/admission.h"
#include "services/executor/sandbox/environments.h"
#include "services/executor/sandbox/pool.h"

namespace agentvault::executor {

// What all steps on one executor share. Thread-safe.
struct ExecutorContext {
  const Settings& settings;
  LedgerApi& ledger;
  const KeyFile key;
  const Policy policy;
  const CertificateAuthority authority;
  const ChatRelay relay_chat;
  // Each result keeps to one planner while it can, which then knows all of an
  // agent's calls that are under way.
  const std::function<RelayCall()> connect_relay;
  const std::unique_ptr<Backend> backend;
  const std::unique_ptr<Spool> spool;

  Pins pins = Pins(ledger, key);
  Admission admission = Admission(policy.file().host().free_disk_mib_per_step(),
                                  settings.sandbox_memory_mib);
  Environments environments =
      Environments(*backend, settings.home / "executor/environments.json",
                   uint64_t{policy.file().environments().disk_mib()} << 20);
  CheckCache checks = {};
  Pool pool = Pool(*backend);
  Readiness readiness =
      Readiness(ledger, key, policy, *backend, pins, pool, admission,
                ShippedDigest(settings, backend->name()));
  // Once it is set, running steps are killed, and no more start.
  std::atomic<bool> stopping = false;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_CONTEXT_H_
