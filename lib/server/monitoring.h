// What probes and Prometheus ask of every service.

#ifndef LIB_SERVER_MONITORING_H_
#define LIB_SERVER_MONITORING_H_

#include <functional>
#include <memory>
#include <stop_token>

#include "absl/status/status.h"
#include "lib/server/http_server.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace agentvault {

// Why a service cannot do its work, if it cannot.
using ReadinessCheck = std::function<absl::Status()>;

// The standard health service. Its streams end on `stop`.
std::unique_ptr<grpc::Service> NewHealthService(ReadinessCheck readiness,
                                                std::stop_token stop);

// Serves /live, /ready and /metrics. `tls` is the service's own certificate,
// whose end is reported.
void AddMonitoring(httplib::Server& server, const TlsFiles& tls,
                   const ReadinessCheck& readiness,
                   const std::function<void()>& on_scrape);

}  // namespace agentvault

#endif  // LIB_SERVER_MONITORING_H_
