#ifndef SERVICES_GATEWAY_SCHEDULE_JOBS_H_
#define SERVICES_GATEWAY_SCHEDULE_JOBS_H_

#include <string>

#include "absl/status/status.h"
#include "agentvault/v1/record.pb.h"
#include "services/gateway/config/config.pb.h"
#include "services/gateway/gateway.h"
#include "services/gateway/report/reporter.h"
#include "services/gateway/tasks/scheduler.h"

namespace agentvault::gateway {

// What a schedule does when its time comes. Thread-safe.
struct Jobs {
  // Adds the tasks that it submits to `run`. Doing it again for the same due
  // time, after the same commit of the schedule, submits none twice.
  absl::Status Do(const ConfigFile& config,
                  const ConfigFile::Schedule& schedule,
                  const std::string& after, v1::ScheduleRun& run) const;

  const Gateway& gateway;
  Scheduler& scheduler;
  Reporter& reporter;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_SCHEDULE_JOBS_H_
