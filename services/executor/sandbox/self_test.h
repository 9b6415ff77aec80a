#ifndef SERVICES_EXECUTOR_SANDBOX_SELF_TEST_H_
#define SERVICES_EXECUTOR_SANDBOX_SELF_TEST_H_

#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "services/executor/sandbox/backend.h"
#include "services/executor/sandbox/pool.h"

namespace agentvault::executor {

// Runs the warden's probe as a step would run, and returns those of
// `kProtections` that are active. An empty log of blocks should mean that
// nothing was attempted, not that monitoring was off.
absl::StatusOr<std::set<std::string>> FindActiveProtections(
    Pool& pool, SandboxSpec spec, const HostFacts& host);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_SANDBOX_SELF_TEST_H_
