#ifndef SERVICES_GATEWAY_TASKS_SOURCE_H_
#define SERVICES_GATEWAY_TASKS_SOURCE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/gateway.pb.h"
#include "services/gateway/gateway.h"
#include "services/gateway/repo/location.h"

namespace agentvault::gateway {

// What a task's refs or pull request came to when it was submitted.
struct Source {
  struct Needs {
    bool diff = false;
    bool guide = false;
    // The executor gets the merge base too.
    bool both_sides = false;
  };

  // Fills the task's clone. InvalidArgument, naming the cause, if the
  // repository, a ref or the diff will not do.
  static absl::StatusOr<Source> Fetch(const Gateway& gateway,
                                      const std::string& task_id,
                                      const Location& location,
                                      const v1::SubmitRequest& request,
                                      Needs needs, uint64_t max_bytes);

  v1::Destination destination;
  std::string commit;
  // Both are empty unless the task is about a change.
  std::string merge_base;
  std::string diff;
  std::vector<std::string> not_fetched;
  // Empty if there is none, or if it was not needed.
  std::string guide;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_TASKS_SOURCE_H_
