#ifndef SERVICES_GATEWAY_REPORT_REPORTER_H_
#define SERVICES_GATEWAY_REPORT_REPORTER_H_

#include <mutex>

#include "absl/status/statusor.h"
#include "agentvault/v1/gateway.pb.h"
#include "services/gateway/gateway.h"
#include "services/gateway/report/own_tallies.h"
#include "services/gateway/report/shortfalls.h"

namespace agentvault::gateway {

// Sums up a night from the ledger's indexes. Thread-safe.
class Reporter {
 public:
  explicit Reporter(const Gateway& gateway)
      : gateway_(gateway), own_tallies_(gateway.ledger) {}

  // With a `submitter`, it covers only that token's tasks.
  absl::StatusOr<v1::Report> Make(const v1::GetReportRequest& request,
                                  const std::string& submitter = "");

  // Each of the last nights' blocks, so that no graph has to work out where a
  // night begins.
  absl::Status ReportMetrics() const;

 private:
  absl::StatusOr<v1::Verdict> Verify(const v1::TimeRange& time);

  const Gateway& gateway_;
  OwnTallies own_tallies_;
  Shortfalls shortfalls_;
  // One check runs at a time, and serves all who ask in the next minute unless
  // the log grows.
  std::mutex mutex_;
  std::string checked_;
  Clock::time_point checked_at_;
  v1::Verdict verdict_;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_REPORT_REPORTER_H_
