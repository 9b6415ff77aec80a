// The ledger service.

#include <memory>
#include <optional>

#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/config/settings.h"
#include "lib/server/server.h"
#include "services/ledger/background_jobs.h"
#include "services/ledger/grpc_service.h"
#include "services/ledger/ledger.h"
#include "services/ledger/maintenance/disk_space.h"
#include "services/ledger/metrics.h"

namespace agentvault::ledger {
namespace {

absl::Status Run(const Settings& settings) {
  const absl::StatusOr<std::unique_ptr<Ledger>> ledger = Ledger::Open(settings);
  // A damaged ledger stays up, to tell each caller what is wrong.
  if (!ledger.ok() && !absl::IsDataLoss(ledger.status())) {
    return ledger.status();
  }
  const absl::Status health =
      ledger.ok() ? (*ledger)->health() : ledger.status();
  if (!health.ok()) LogError(health.message());
  std::optional<BackgroundJobs> jobs;
  if (ledger.ok()) jobs.emplace(**ledger);
  const std::shared_ptr<grpc::Service> service = NewGrpcService(ledger);
  RETURN_IF_ERROR(ServeUntilStopped(
      "ledger", *service, settings,
      {.readiness =
           [&] { return ledger.ok() ? (*ledger)->health() : ledger.status(); },
       .on_scrape =
           [&] {
             ReportMetrics(settings, ledger.ok() ? ledger->get() : nullptr);
           }}));
  jobs.reset();
  ReleaseReserve(settings);
  return absl::OkStatus();
}

}  // namespace
}  // namespace agentvault::ledger

int main(int argc, char** argv) {
  return agentvault::ServiceMain("ledger", argc, argv, agentvault::ledger::Run);
}
