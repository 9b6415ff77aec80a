#ifndef SERVICES_LEDGER_GRPC_SERVICE_H_
#define SERVICES_LEDGER_GRPC_SERVICE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "lib/server/server.h"
#include "services/ledger/ledger.h"

namespace agentvault::ledger {

// Serves ledger.proto. `opened` must outlive the service. If it is an error,
// every call returns that error.
std::shared_ptr<grpc::Service> NewGrpcService(
    const absl::StatusOr<std::unique_ptr<Ledger>>& opened);

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_GRPC_SERVICE_H_
