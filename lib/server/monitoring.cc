#include "lib/server/monitoring.h"

#include <mutex>
#include <string>
#include <utility>

#include "grpc/health/v1/health.grpc.pb.h"
#include "lib/base/text.h"
#include "lib/metrics/metrics.h"
#include "lib/net/certificates.h"

namespace agentvault {
namespace {

constexpr Metric kCertificateExpiry = {
    "certificate_expiry_time_seconds",
    "When this service's certificate expires, in POSIX time."};

// gRPC's built-in one is hidden from reflection, and so from grpcurl.
class HealthService : public grpc::health::v1::Health::Service {
 public:
  using Request = grpc::health::v1::HealthCheckRequest;
  using Response = grpc::health::v1::HealthCheckResponse;

  HealthService(ReadinessCheck readiness, std::stop_token stop)
      : readiness_(std::move(readiness)), stop_(std::move(stop)) {}

  grpc::Status Check(grpc::ServerContext* /*context*/, const Request* request,
                     Response* response) override {
    response->set_status(StatusOf(request->service()));
    return response->status() == Response::SERVICE_UNKNOWN
               ? grpc::Status(grpc::NOT_FOUND, "there is no such service")
               : grpc::Status::OK;
  }

  grpc::Status Watch(grpc::ServerContext* context, const Request* request,
                     grpc::ServerWriter<Response>* writer) override {
    Response last;
    for (bool running = true; !context->IsCancelled();
         running = SleepFor(stop_, Millis(500))) {
      if (const auto status = StatusOf(request->service());
          status != last.status()) {
        last.set_status(status);
        writer->Write(last);
      }
      if (!running) break;
    }
    return grpc::Status::OK;
  }

 private:
  Response::ServingStatus StatusOf(const std::string& service) const {
    if (!service.empty() &&
        google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(
            service) == nullptr) {
      return Response::SERVICE_UNKNOWN;
    }
    return readiness_().ok() ? Response::SERVING : Response::NOT_SERVING;
  }

  const ReadinessCheck readiness_;
  const std::stop_token stop_;
};

void ReportExpiry(const TlsFiles& tls) {
  const absl::StatusOr<Certificate> own = Certificate::Load(tls);
  if (!own.ok()) return;
  SetGauge(kCertificateExpiry,
           static_cast<double>(absl::ToUnixSeconds(own->Expiry())));
}

}  // namespace

std::unique_ptr<grpc::Service> NewHealthService(ReadinessCheck readiness,
                                                std::stop_token stop) {
  return std::make_unique<HealthService>(std::move(readiness), std::move(stop));
}

void AddMonitoring(httplib::Server& server, const TlsFiles& tls,
                   const ReadinessCheck& readiness,
                   const std::function<void()>& on_scrape) {
  using httplib::Request;
  using httplib::Response;
  // The library's own routing would run std::regex on a stranger's path.
  server.set_pre_routing_handler(
      [=, scraping = std::make_shared<std::mutex>()](const Request& request,
                                                     Response& response) {
        if (request.path == "/metrics") {
          // A scrape that hangs must leave threads for the probes.
          if (const std::unique_lock alone(*scraping, std::try_to_lock); alone)
            on_scrape();
          if (!tls.empty()) ReportExpiry(tls);
          response.set_content(RenderMetrics(),
                               "text/plain; version=0.0.4; charset=utf-8");
        } else if (request.path == "/live" || request.path == "/ready") {
          const absl::Status ready =
              request.path == "/live" ? absl::OkStatus() : readiness();
          response.status = ready.ok() ? 200 : 503;
          response.set_content(
              ready.ok() ? "ok\n" : OneLine(ready.message()) + "\n",
              "text/plain; charset=utf-8");
        } else {
          response.status = 404;
        }
        return httplib::Server::HandlerResponse::Handled;
      });
}

}  // namespace agentvault
