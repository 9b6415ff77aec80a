#ifndef SERVICES_EXECUTOR_WARDEN_SUPERVISOR_H_
#define SERVICES_EXECUTOR_WARDEN_SUPERVISOR_H_

#include <sys/types.h>

#include <optional>

#include "lib/base/unique_fd.h"
#include "services/executor/warden/channel.h"
#include "services/executor/warden/confinement.h"
#include "services/executor/warden/monitor.h"
#include "services/executor/warden/output.h"
#include "services/executor/warden/relay.h"
#include "services/executor/warden/resolver.h"
#include "services/executor/warden/resources.h"
#include "services/executor/warden/system.h"
#include "services/executor/warden/tally.h"

namespace agentvault::warden {

// Sees one step from its start until its last process is reaped.
class Supervisor {
 public:
  Supervisor(Channel& channel, Confinement& confinement);

  Finished Supervise(const Run& run);

 private:
  // Handles events until `deadline`. True if it stopped early because the step
  // ended or must be ended.
  bool ServeUntil(Clock::time_point deadline, Monitor& monitor);
  void ObeyOrders();
  // Reaps one child, and says whether there was one.
  bool Reap(int options);
  void RecordTimeout(const Run& run);
  void RecordLeftovers(Monitor& monitor);

  Channel& channel_;
  Confinement& confinement_;
  UniqueFd child_signals_;
  Resolver resolver_;
  Tally tally_;
  Output output_;
  Output errors_;
  Relay relay_;

  CloseWatch watch_;
  pid_t first_process_ = 0;
  std::optional<int> wait_status_;
  bool has_children_ = true;
  bool kill_ordered_ = false;
};

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_SUPERVISOR_H_
