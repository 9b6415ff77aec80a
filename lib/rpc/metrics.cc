#include "lib/rpc/metrics.h"

#include <exception>

#include "lib/base/status.h"
#include "prometheus/counter.h"
#include "prometheus/exposer.h"
#include "prometheus/gauge.h"
#include "prometheus/histogram.h"
#include "prometheus/registry.h"

namespace agentvault {
namespace {

const std::shared_ptr<prometheus::Registry>& Registry() {
  static const auto kRegistry = std::make_shared<prometheus::Registry>();
  return kRegistry;
}

// Remembered, since registering checks the name and searches for it.
template <typename Builder>
auto& FamilyOf(Builder builder, const Metric& metric) {
  thread_local std::map<const char*, decltype(&builder.Register(*Registry()))>
      known;
  auto*& family = known[metric.name];
  if (family == nullptr) {
    family = &builder.Name(absl::StrCat("agent_vault_", metric.name))
                  .Help(metric.help)
                  .Register(*Registry());
  }
  return *family;
}

}  // namespace

void Count(const Metric& counter, const Labels& labels, double amount) {
  FamilyOf(prometheus::BuildCounter(), counter).Add(labels).Increment(amount);
}

void SetGauge(const Metric& gauge, double value, const Labels& labels) {
  FamilyOf(prometheus::BuildGauge(), gauge).Add(labels).Set(value);
}

void ObserveSince(const Metric& histogram, Clock::time_point start,
                  const Labels& labels) {
  static const prometheus::Histogram::BucketBoundaries kSeconds = {
      0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300};
  FamilyOf(prometheus::BuildHistogram(), histogram)
      .Add(labels, kSeconds)
      .Observe(std::chrono::duration<double>(Clock::now() - start).count());
}

absl::Status ServeMetrics(const Address& address) {
  Address numeric = address;
  if (numeric.host == "localhost") numeric.host = "127.0.0.1";
  try {
    static prometheus::Exposer exposer(numeric.ToString());
    exposer.RegisterCollectable(Registry());
    return absl::OkStatus();
  } catch (const std::exception&) {
    return Precondition("cannot serve metrics on ", address.ToString(),
                        "; is the port taken?");
  }
}

}  // namespace agentvault
