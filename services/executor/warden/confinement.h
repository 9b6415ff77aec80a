#ifndef SERVICES_EXECUTOR_WARDEN_CONFINEMENT_H_
#define SERVICES_EXECUTOR_WARDEN_CONFINEMENT_H_

#include "lib/base/unique_fd.h"
#include "services/executor/warden/file_rules.h"
#include "services/executor/warden/filter.h"
#include "services/executor/warden/landlock.h"
#include "services/executor/warden/warden.pb.h"

namespace agentvault::warden {

// What confines a command. It is made before the command is known.
struct Confinement {
  const Setup setup;
  Filter filter = Filter(setup);
  const FileRules files = FileRules(setup);
  const UniqueFd ruleset = MakeRuleset(files.denied_reads(), setup.builds());
};

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_CONFINEMENT_H_
