#include "lib/rpc/server.h"

#include <malloc.h>
#include <sys/stat.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <mutex>
#include <stop_token>

#include "absl/strings/str_join.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/net/certificates.h"
#include "lib/net/http_server.h"
#include "lib/rpc/client.h"
#include "lib/rpc/metrics.h"
#include "lib/rpc/transport.h"

namespace agentvault {
namespace {

constexpr Metric kStartTime = {"start_time_seconds",
                               "When this service started, in POSIX time."};
constexpr Metric kCertificateExpiry = {
    "certificate_expiry_time_seconds",
    "When this service's certificate ends, in POSIX time."};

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
    return healthy_() ? Response::SERVING : Response::NOT_SERVING;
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

absl::StatusOr<Settings> ReadSettings(const std::string& name) {
  const Environment environment = CurrentEnvironment();
  RETURN_IF_ERROR(CheckSettingNames(environment));
  ASSIGN_OR_RETURN(Settings settings, Settings::From(environment));
  for (const char* port : {"grpc", "metrics"}) {
    ASSIGN_OR_RETURN(const Listener listener, settings.ListenerOf(name, port));
    if (listener.tls.empty()) continue;
    if (const absl::Status good = CheckServiceCertificate(listener.tls, name);
        !good.ok()) {
      return Precondition(good.message(),
                          "; `agent-vault certs` makes and renews what "
                          "AGENT_VAULT_TLS_DIR needs");
    }
  }
  return settings;
}

void Configure(grpc::ServerBuilder& builder) {
  // Or a second copy would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepAliveMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepAliveMs);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  // So that a connection takes no new calls long after its certificate's end.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, 3'600'000);
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // Or, under load, a thread is made and ended for almost every call.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 128);
}

void AddMonitoring(httplib::Server& server, const TlsFiles& tls,
                   const std::function<absl::Status()>& readiness,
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
          if (const auto own = Certificate::Load(tls); own.ok()) {
            SetGauge(kCertificateExpiry,
                     static_cast<double>(absl::ToUnixSeconds(own->Expiry())));
          }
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

void Drain(const std::function<bool()>& drain, Millis limit) {
  const sigset_t signals = StopSignals();
  const Clock::time_point deadline = Clock::now() + limit;
  const timespec moment = {.tv_sec = 0, .tv_nsec = 100'000'000};
  while (!drain() && Clock::now() < deadline &&
         sigtimedwait(&signals, nullptr, &moment) < 0) {
  }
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
  StartLogging(name);
  StartGrpc();

  const absl::StatusOr<Settings> settings = ReadSettings(name);
  const absl::Status status =
      settings.ok() ? run(*settings) : settings.status();
  status.ok() ? LogInfo("stopped") : LogError(status.message());
  const int failure = IsTransient(status) ? 1 : kExitMisconfigured;
  // With no static destructors, since gRPC is never shut down.
  std::quick_exit(status.ok() ? 0 : failure);
}

absl::Status ServeUntilStopped(const std::string& name, grpc::Service& service,
                               const Settings& settings,
                               const ServerHooks& hooks) {
  ASSIGN_OR_RETURN(const Listener rpc, settings.ListenerOf(name, "grpc"));
  ASSIGN_OR_RETURN(const Listener metrics,
                   settings.ListenerOf(name, "metrics"));
  std::atomic<bool> stopping = false;
  const auto readiness = [&] {
    return stopping ? Unavailable("it is stopping") : hooks.readiness();
  };

  HealthService health([&] { return readiness().ok(); });
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  Configure(builder);
  builder.AddListeningPort(rpc.address.ToString(), ServerTransport(rpc.tls));
  builder.RegisterService(&service);
  builder.RegisterService(&health);

  SetGauge(kStartTime, static_cast<double>(std::time(nullptr)));
  HttpServer monitoring(metrics, /*threads=*/4);
  AddMonitoring(monitoring.routes(), settings.TlsOf(name), readiness,
                hooks.on_scrape);
  RETURN_IF_ERROR(monitoring.Start());
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) return rpc.Taken();
  if (!settings.plaintext.empty()) {
    LogWarning("AGENT_VAULT_INSECURE_PLAINTEXT is set",
               {{"ports", absl::StrJoin(settings.plaintext, ",")}});
  }
  LogInfo("listening", {{"grpc", rpc.address.ToString()},
                        {"metrics", metrics.address.ToString()}});
  hooks.on_start();

  const sigset_t signals = StopSignals();
  int signal = 0;
  sigwait(&signals, &signal);
  LogInfo("stopping");
  stopping = true;
  if (signal == SIGTERM) Drain(hooks.drain, settings.drain_limit);
  health.Stop();
  hooks.on_stop();
  server->Shutdown(std::chrono::system_clock::now() + Millis(500));
  return absl::OkStatus();
}

}  // namespace agentvault
