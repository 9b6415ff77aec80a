// The process's Prometheus metrics. Names get the prefix "agent_vault_". Label
// values must come from a fixed set. Thread-safe.

#ifndef LIB_METRICS_METRICS_H_
#define LIB_METRICS_METRICS_H_

#include <map>
#include <string>

#include "lib/base/time.h"

namespace agentvault {

using Labels = std::map<std::string, std::string>;

struct Metric {
  const char* name;
  const char* help;
};

// An `amount` of 0 makes the series appear.
void Count(const Metric& counter, const Labels& labels = {}, double amount = 1);
void SetGauge(const Metric& gauge, double value, const Labels& labels = {});
void ObserveSince(const Metric& histogram, Clock::time_point start,
                  const Labels& labels = {});

// Makes the histogram appear.
void Declare(const Metric& histogram);

// All of them, in Prometheus's text format.
std::string RenderMetrics();

}  // namespace agentvault

#endif  // LIB_METRICS_METRICS_H_
