#ifndef SERVICES_GATEWAY_TASKS_SETUP_H_
#define SERVICES_GATEWAY_TASKS_SETUP_H_

#include <optional>

#include "agentvault/v1/executor.pb.h"

namespace agentvault::gateway {

// Which jobs a task with a repository needs, if any.
std::optional<v1::Setup> SetupOf(const v1::CheckTaskRequest& task,
                                 const v1::RepoSettings& settings,
                                 bool is_added, bool has_merge_base);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_TASKS_SETUP_H_
