#ifndef SERVICES_EXECUTOR_PLANNER_LINK_H_
#define SERVICES_EXECUTOR_PLANNER_LINK_H_

#include "lib/rpc/replicas.h"
#include "services/executor/egress/model_relay.h"

namespace agentvault::executor {

// It keeps to one planner for as long as that one answers. `planners` must
// outlive it.
RelayCall ConnectRelay(Replicas& planners);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_PLANNER_LINK_H_
