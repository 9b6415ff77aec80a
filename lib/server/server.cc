#include "lib/server/server.h"

#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_join.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/impl/service_type.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/config/env_files.h"
#include "lib/metrics/metrics.h"
#include "lib/net/certificates.h"
#include "lib/rpc/client.h"
#include "lib/rpc/transport.h"
#include "lib/server/http_server.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace agentvault {
namespace {

constexpr Metric kStartTime = {"start_time_seconds",
                               "When this service started, in POSIX time."};

sigset_t StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

absl::StatusOr<Settings> ReadSettings(const std::string& name,
                                      const Path& env_file) {
  Environment environment = CurrentEnvironment();
  ResolveCertificatePaths(environment);
  if (!env_file.empty()) RETURN_IF_ERROR(AddEnvFile(env_file, environment));
  RETURN_IF_ERROR(AddHomeEnvFile(environment));
  // A file may be shared, and only the planner keeps the model's key.
  std::erase_if(environment, [&name](const auto& entry) {
    return entry.first == "AGENT_VAULT_TOKEN" ||
           (IsPlannerSetting(entry.first) && name != "planner");
  });
  RETURN_IF_ERROR(CheckSettingNames(environment));
  ASSIGN_OR_RETURN(Settings settings, Settings::From(environment));
  for (const char* port : {"grpc", "metrics"}) {
    ASSIGN_OR_RETURN(const Listener listener, settings.ListenerOf(name, port));
    if (listener.tls.empty()) continue;
    if (const absl::Status good = CheckServiceCertificate(listener.tls, name);
        !good.ok()) {
      return Precondition(good.message(),
                          "; run `agent-vault certs` to create or renew the "
                          "files in AGENT_VAULT_TLS_DIR");
    }
  }
  return settings;
}

int AnswerFlag(const std::string& name, const std::string& flag,
               const Path& env_file, const ServiceAction& check_files) {
  if (flag == "--check") {
    const absl::StatusOr<Settings> settings = ReadSettings(name, env_file);
    const absl::Status status = settings.ok() && check_files
                                    ? check_files(*settings)
                                    : settings.status();
    if (status.ok()) return 0;
    std::cerr << OneLine(status.message(), 1000) << "\n";
    return kExitMisconfigured;
  }
  std::cout << "agent-vault-" << name << " " << AGENT_VAULT_VERSION << "\n";
  if (flag == "--version") return 0;
  std::cout << "See .env.example for its settings, or run `agent-vault up`.\n"
               "They come from the environment, --env-file FILE and "
               "AGENT_VAULT_HOME/.env.\n"
               "With --check, it only reads its settings and its files.\n";
  return flag == "--help" ? 0 : kExitMisconfigured;
}

void Configure(grpc::ServerBuilder& builder) {
  // Or a second copy would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepAliveMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepAliveMs);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  // So that a connection takes no new calls long after its certificate's end.
  // gRPC adds up to a tenth, and the sum must stay under an hour.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, 54 * 60'000);
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // Or, under load, a thread is made and ended for almost every call.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 128);
}

void Drain(const std::function<bool()>& drain, Millis limit) {
  const sigset_t signals = StopSignals();
  const Clock::time_point deadline = Clock::now() + limit;
  const timespec moment = {.tv_sec = 0, .tv_nsec = 100'000'000};
  while (!drain() && Clock::now() < deadline &&
         sigtimedwait(&signals, nullptr, &moment) < 0) {
  }
}

constexpr Metric kCertificateExpiry = {
    "certificate_expiry_time_seconds",
    "When this service's certificate expires, in POSIX time."};

// Why a service cannot do its work, if it cannot.
using ReadinessCheck = std::function<absl::Status()>;

// gRPC's built-in one is hidden from reflection, and so from grpcurl. Its
// streams end on `stop`.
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

// Serves /live, /ready and /metrics. `tls` is the service's own certificate,
// whose end is reported.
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

}  // namespace

int ServiceMain(const std::string& name, int argc, char** argv,
                const ServiceAction& run, const ServiceAction& check_files) {
  DropRelativeFoldersFromPath();
  std::vector<std::string> flags(argv + 1, argv + argc);
  Path env_file;
  if (const auto flag = std::ranges::find(flags, "--env-file");
      flags.end() - flag >= 2) {
    env_file = flag[1];
    flags.erase(flag, flag + 2);
  }
  if (!flags.empty()) return AnswerFlag(name, flags[0], env_file, check_files);
  // Before any thread starts, so that only sigwait ever sees them.
  const sigset_t signals = StopSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // The write fails, as on a full disk.
  umask(0077);
  // Fixing the threshold makes glibc hand large buffers back when freed.
  mallopt(M_MMAP_THRESHOLD, 256 << 10);
  // That also fixes this one, so low that streaming would fault in each buffer
  // anew.
  mallopt(M_TRIM_THRESHOLD, 2 << 20);
  StartLogging(name);
  StartGrpc();

  const absl::StatusOr<Settings> settings = ReadSettings(name, env_file);
  // So that no program which it starts finds itself in a repository.
  const absl::Status moved =
      chdir("/") == 0 ? settings.status() : SystemError("cannot enter /");
  const absl::Status status = moved.ok() ? run(*settings) : moved;
  status.ok() ? LogInfo("stopped") : LogError(status.message());
  const int failure = IsTransient(status) ? 1 : kExitMisconfigured;
#ifdef __SANITIZE_ADDRESS__
  __lsan_do_leak_check();
#endif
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
    return stopping ? Unavailable("the ", name, " is stopping")
                    : hooks.readiness();
  };

  std::stop_source end_watches;
  HealthService health(readiness, end_watches.get_token());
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
  end_watches.request_stop();
  hooks.on_stop();
  server->Shutdown(std::chrono::system_clock::now() + Millis(500));
  return absl::OkStatus();
}

}  // namespace agentvault
