// The gateway service.

#include <unistd.h>

#include <array>
#include <climits>

#include "lib/catalog/agents.h"
#include "lib/catalog/catalog.h"
#include "lib/rpc/remote_ledger.h"
#include "lib/server/server.h"
#include "services/gateway/api/grpc_service.h"
#include "services/gateway/api/rest_server.h"
#include "services/gateway/api/routes.h"
#include "services/gateway/config/config.h"
#include "services/gateway/drop/watcher.h"
#include "services/gateway/tasks/scheduler.h"
#include "services/gateway/tasks/task_api.h"

namespace agentvault::gateway {
namespace {

// A restart keeps it, even on other ports, and so takes its leases back at
// once.
std::string NameFor(const Settings& settings) {
  std::array<char, HOST_NAME_MAX + 1> host = {};
  gethostname(host.data(), host.size() - 1);
  return absl::StrCat(host.data(), ":", settings.home.string());
}

absl::Status CheckFiles(const Settings& settings) {
  return LoadConfig(settings).status();
}

absl::Status Run(const Settings& settings) {
  // They are read again for each task; this is to fail early.
  ASSIGN_OR_RETURN(const ConfigFile config, LoadConfig(settings));
  RETURN_IF_ERROR(CheckSecrets(config));
  RETURN_IF_ERROR(LoadCatalog(settings.home).status());
  RETURN_IF_ERROR(LoadAgents(settings.home).status());
  ASSIGN_OR_RETURN(const KeyFile key,
                   KeyFile::Open(settings.KeyFile("gateway")));
  const auto ledger = RemoteLedger::Connect(settings.ledger.grpc,
                                            PassesFor(v1::ROLE_LEDGER, key),
                                            settings.TlsOf("gateway"));
  const auto peers = Peers::Connect(settings, key);
  const Gateway gateway{settings,
                        *ledger,
                        *peers,
                        key,
                        SourceStore(settings.home / "gateway/sources"),
                        NameFor(settings)};
  Scheduler scheduler(gateway, settings.queue_limit);
  Reporter reporter(gateway);
  Timetable timetable({gateway, scheduler, reporter});
  DropWatcher drop(gateway, scheduler);
  TaskApi api(gateway, scheduler, reporter);
  RepoApi repos(gateway, scheduler);
  AgentApi agents(gateway, scheduler);
  GrpcService service(api, repos, agents, ledger->AsAuthenticator());
  Routes routes = ApiRoutes(api, repos, agents, settings, timetable);
  std::ranges::move(PageRoutes(gateway), std::back_inserter(routes));
  std::ranges::move(McpRoutes(api, gateway), std::back_inserter(routes));
  ASSIGN_OR_RETURN(const auto rest, ServeRest(settings, std::move(routes),
                                              ledger->AsAuthenticator()));
  return ServeUntilStopped("gateway", service, settings,
                           {.on_start =
                                [&] {
                                  scheduler.Start(settings.workers);
                                  timetable.Start();
                                  drop.Start();
                                },
                            .on_stop =
                                [&] {
                                  scheduler.Stop();
                                  timetable.Stop();
                                  drop.Stop();
                                },
                            .on_scrape =
                                [&] {
                                  peers->ReportMetrics();
                                  reporter.ReportMetrics().IgnoreError();
                                }});
}

}  // namespace
}  // namespace agentvault::gateway

int main(int argc, char** argv) {
  return agentvault::ServiceMain("gateway", argc, argv,
                                 agentvault::gateway::Run,
                                 agentvault::gateway::CheckFiles);
}
