#ifndef SERVICES_GATEWAY_SCHEDULE_TIMETABLE_H_
#define SERVICES_GATEWAY_SCHEDULE_TIMETABLE_H_

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "services/gateway/schedule/jobs.h"

namespace agentvault::gateway {

// Runs gateway.toml's schedules. How far each has got is in the ledger, so
// after downtime one run makes up for all that were missed. Thread-safe.
class Timetable {
 public:
  explicit Timetable(Jobs jobs) : jobs_(jobs) {}

  void Start();
  void Stop() { thread_ = {}; }

  // Runs that schedule soon, besides its due times.
  void Poke(const std::string& schedule);
  // Does all that is due. One thread at a time.
  void Tick(absl::Time now);

 private:
  struct Progress {
    std::string timing;
    // Nothing is due while the clock is between these two.
    absl::Time checked = absl::InfinitePast();
    absl::Time next = absl::InfinitePast();
    int failures = 0;
    bool poked = false;
  };

  absl::Status Advance(const ConfigFile& config,
                       const ConfigFile::Schedule& schedule, absl::Time now,
                       bool poked);
  // The run that the schedule goes on from. It signs one first if the schedule
  // is new or changed, or the clock has jumped.
  absl::StatusOr<Record> LatestRun(const ConfigFile::Schedule& schedule,
                                   const absl::TimeZone& zone,
                                   const std::string& timing,
                                   absl::Time now) const;
  absl::Status Sign(v1::ScheduleRun run, absl::string_view error) const;

  const Jobs jobs_;
  std::map<std::string, Progress> progress_;
  absl::Status last_problem_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::set<std::string> poked_;
  std::jthread thread_;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_SCHEDULE_TIMETABLE_H_
