#ifndef SERVICES_PLANNER_API_SCREENING_H_
#define SERVICES_PLANNER_API_SCREENING_H_

#include "absl/status/status.h"
#include "lib/base/json.h"
#include "services/planner/api/adapter.h"

namespace agentvault::planner {

// InvalidArgument, naming the cause, if a request would have the provider do
// more than answer it: run a tool, fetch a URL, use what it has stored, or hand
// the call to another model or server. No sandbox could see any of those.
//
// Only known tools pass. Any other member does, since agents add new ones
// weekly.
absl::Status ScreenRequest(const Adapter& adapter, const Json& request);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_API_SCREENING_H_
