#ifndef SERVICES_EXECUTOR_SANDBOX_SELF_TEST_H_
#define SERVICES_EXECUTOR_SANDBOX_SELF_TEST_H_

#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "services/executor/sandbox/backend.h"
#include "services/executor/sandbox/pool.h"

namespace agentvault::executor {

// Runs the warden's probe as a step would run, and returns those of
// `kProtections` that it saw at work. It is what makes "no rows" mean that
// nothing was tried, rather than that nobody was watching.
absl::StatusOr<std::set<std::string>> FindLiveProtections(
    Pool& pool, SandboxSpec spec, const HostFacts& host);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_SANDBOX_SELF_TEST_H_
