#include "lib/metrics/metrics.h"

#include <memory>

#include "absl/strings/str_cat.h"
#include "prometheus/counter.h"
#include "prometheus/gauge.h"
#include "prometheus/histogram.h"
#include "prometheus/registry.h"
#include "prometheus/text_serializer.h"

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

prometheus::Histogram& SeriesOf(const Metric& histogram, const Labels& labels) {
  static const prometheus::Histogram::BucketBoundaries kSeconds = {
      0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800};
  return FamilyOf(prometheus::BuildHistogram(), histogram)
      .Add(labels, kSeconds);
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
  SeriesOf(histogram, labels)
      .Observe(std::chrono::duration<double>(Clock::now() - start).count());
}

void Declare(const Metric& histogram) { SeriesOf(histogram, {}); }

std::string RenderMetrics() {
  return prometheus::TextSerializer().Serialize(Registry()->Collect());
}

}  // namespace agentvault
