#include "lib/rpc/server.h"

#include <malloc.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <stop_token>

#include "grpc/health/v1/health.grpc.pb.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/rpc/client.h"
#include "lib/rpc/metrics.h"

namespace agentvault {
namespace {

constexpr Metric kStartTime = {"start_time_seconds",
                               "When this service started, in POSIX time."};

// gRPC's built-in one is hidden from reflection, and so from grpcurl.
class HealthService : public grpc::health::v1::Health::Service {
 public:
  using Request = grpc::health::v1::HealthCheckRequest;
  using Response = grpc::health::v1::HealthCheckResponse;

  explicit HealthService(std::function<bool()> healthy)
      : healthy_(std::move(healthy)) {}

  void Stop() { stopping_.request_stop(); }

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
         running = SleepFor(stopping_.get_token(), Millis(500))) {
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
    return !stopping_.stop_requested() && healthy_() ? Response::SERVING
                                                     : Response::NOT_SERVING;
  }

  const std::function<bool()> healthy_;
  std::stop_source stopping_;
};

sigset_t StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

}  // namespace

int ServiceMain(const std::string& name, int argc, char** argv,
                const std::function<absl::Status(const Settings&)>& run) {
  if (argc > 1) {
    const std::string flag = argv[1];
    std::cout << "agent-vault-" << name << " " << AGENT_VAULT_VERSION << "\n";
    if (flag == "--version") return 0;
    std::cout << "It takes no arguments: see .env.example for its settings, or "
                 "run `agent-vault up`.\n";
    return flag == "--help" ? 0 : kExitMisconfigured;
  }
  // Before any thread starts, so that only sigwait ever sees them.
  const sigset_t signals = StopSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  umask(0077);
  // Fixing the threshold makes glibc hand large buffers back when freed.
  mallopt(M_MMAP_THRESHOLD, 256 << 10);
  // That also fixes this one, so low that streaming would fault in each buffer
  // anew.
  mallopt(M_TRIM_THRESHOLD, 2 << 20);
  SkipLockOrderChecks();
  StartLogging(name);

  const absl::StatusOr<Settings> settings =
      Settings::From(CurrentEnvironment());
  const absl::Status status =
      settings.ok() ? run(*settings) : settings.status();
  status.ok() ? LogInfo("stopped") : LogError(status.message());
  const int failure = IsTransient(status) ? 1 : kExitMisconfigured;
  // With no static destructors, since metrics are still being served.
  std::quick_exit(status.ok() ? 0 : failure);
}

absl::Status ServeUntilStopped(grpc::Service& service,
                               const ServiceAddresses& addresses,
                               const ServerHooks& hooks) {
  const std::string address = addresses.grpc.ToString();
  RETURN_IF_ERROR(ServeMetrics(addresses.metrics));
  SetGauge(kStartTime, static_cast<double>(std::time(nullptr)));

  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  builder.AddListeningPort(address, grpc::InsecureServerCredentials());
  // Or a second copy would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Callers send keep-alives.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // Or, under load, a thread is made and ended for almost every call.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 128);
  builder.RegisterService(&service);
  HealthService health(hooks.healthy);
  builder.RegisterService(&health);
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) {
    return Precondition("cannot listen on ", address, "; is the port taken?");
  }

  if (!addresses.grpc.IsLoopback()) {
    LogWarning("listening beyond loopback without TLS", {{"grpc", address}});
  }
  LogInfo("listening",
          {{"grpc", address}, {"metrics", addresses.metrics.ToString()}});
  if (hooks.on_start) hooks.on_start();

  const sigset_t signals = StopSignals();
  int signal = 0;
  sigwait(&signals, &signal);
  LogInfo("stopping");
  health.Stop();
  if (hooks.on_stop) hooks.on_stop();
  server->Shutdown(std::chrono::system_clock::now() + Millis(500));
  return absl::OkStatus();
}

}  // namespace agentvault
