#include "services/executor/warden/counters.h"

#include "services/executor/warden/system.h"

namespace agentvault::warden {

Counters Counters::Read(const std::string& root) {
  const auto read = [&root](const char* file, const char* key = "") {
    return ValueOf(Slurp(root + "/" + file), key).value_or(0);
  };
  Counters counters;
  if (!Slurp(root + "/memory.events").empty()) {
    counters.available = true;
    counters.memory_limit = read("memory.max");
    counters.peak_memory = read("memory.peak");
    if (read("memory.events", "oom") > 0) {
      counters.oom_kills = read("memory.events", "oom_kill");
    }
    counters.pids_limit = read("pids.max");
    counters.forks_refused = read("pids.events", "max");
    counters.cpu_us = read("cpu.stat", "usage_usec");
    counters.throttled_us = read("cpu.stat", "throttled_usec");
    counters.throttled_periods = read("cpu.stat", "nr_throttled");
    return counters;
  }
  counters.memory_limit = read("memory/memory.limit_in_bytes");
  counters.available = counters.memory_limit > 0;
  if (!counters.available) return counters;
  counters.peak_memory = read("memory/memory.max_usage_in_bytes");
  if (read("memory/memory.failcnt") + read("memory/memory.memsw.failcnt") > 0 ||
      counters.peak_memory >= counters.memory_limit) {
    counters.oom_kills = read("memory/memory.oom_control", "oom_kill");
  }
  counters.pids_limit = read("pids/pids.max");
  counters.forks_refused = read("pids/pids.events", "max");
  counters.cpu_us = read("cpuacct/cpuacct.usage") / 1000;
  counters.throttled_us = read("cpu/cpu.stat", "throttled_time") / 1000;
  counters.throttled_periods = read("cpu/cpu.stat", "nr_throttled");
  return counters;
}

}  // namespace agentvault::warden
