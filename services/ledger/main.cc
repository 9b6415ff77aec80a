// The ledger service.

#include <memory>

#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/config/settings.h"
#include "lib/rpc/server.h"
#include "services/ledger/care/disk_space.h"
#include "services/ledger/grpc_service.h"
#include "services/ledger/ledger.h"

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
  if (ledger.ok()) (*ledger)->StartUpkeep();
  const std::shared_ptr<grpc::Service> service = NewGrpcService(ledger);
  RETURN_IF_ERROR(
      ServeUntilStopped(*service, settings.ledger, {.healthy = [&ledger] {
        return ledger.ok() && (*ledger)->health().ok();
      }}));
  ReleaseReserve(settings);
  return ledger.ok() && IsTransient((*ledger)->health()) ? (*ledger)->health()
                                                         : absl::OkStatus();
}

}  // namespace
}  // namespace agentvault::ledger

int main(int argc, char** argv) {
  return agentvault::ServiceMain("ledger", argc, argv, agentvault::ledger::Run);
}
