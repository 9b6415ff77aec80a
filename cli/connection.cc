#include "cli/connection.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "cli/local/run_state.h"
#include "cli/local_token.h"

namespace agentvault::cli {
namespace {

absl::StatusOr<ClientConfig> ChooseClientConfig(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  if (!std::ranges::all_of(settings.token, absl::ascii_isgraph)) {
    return Invalid("AGENT_VAULT_TOKEN contains an invalid character");
  }
  const absl::StatusOr<RunState> state = RunState::Read(settings.home);
  const bool is_ours =
      state.ok() && absl::StripSuffix(settings.url, "/") == state->HttpUrl();
  if (!settings.ca_file.empty()) {
    RETURN_IF_ERROR(
        Annotate(ReadFile(settings.ca_file).status(), "AGENT_VAULT_CA_FILE"));
  }
  if (!settings.url.empty() && !is_ours) return RemoteClientConfig(invocation);
  ASSIGN_OR_RETURN(ClientConfig config, LocalClientConfig(invocation));
  config.token = settings.token;
  if (config.token.empty()) {
    ASSIGN_OR_RETURN(config.token, LocalToken(invocation));
  }
  return config;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(
    const Invocation& invocation) {
  ASSIGN_OR_RETURN(const ClientConfig config, ChooseClientConfig(invocation));
  return std::make_unique<Connection>(config);
}

Connection::Connection(const ClientConfig& config)
    : config_(config),
      ledger_(RemoteLedger::Connect(config.ledger, config.Credentials(),
                                    {config.ca_file})),
      gateway_("gateway", config.gateway, config.Credentials(),
               {config.ca_file}),
      executor_("executor", config.executor, config.Credentials(),
                {config.ca_file}),
      gateway_stub_(gateway_.channel()),
      executor_stub_(executor_.channel()) {}

absl::StatusOr<v1::SubmitResponse> Connection::Submit(
    const v1::SubmitRequest& request) {
  return CallGateway(&GatewayStub::Submit, request,
                     request.repo().empty() ? kDefaultDeadline : kLongDeadline);
}

absl::StatusOr<v1::Task> Connection::Get(const std::string& id) {
  return CallGateway(&GatewayStub::Get, ForTask<v1::GetRequest>(id));
}

absl::StatusOr<v1::Task> Connection::Cancel(const std::string& id) {
  return CallGateway(&GatewayStub::Cancel, ForTask<v1::CancelRequest>(id));
}

absl::Status Connection::Watch(
    const std::string& id,
    const std::function<void(const v1::Task&)>& on_change) {
  const auto context = gateway_.NewContext(std::chrono::hours(1));
  const auto stream =
      gateway_stub_.Watch(context.get(), ForTask<v1::WatchRequest>(id));
  for (v1::Task task; stream->Read(&task);) on_change(task);
  return gateway_.ToStatus(*context, stream->Finish());
}

absl::StatusOr<v1::ExecutorStatus> Connection::GetExecutorStatus() {
  return CallExecutor(&ExecutorStub::GetStatus, v1::GetStatusRequest());
}

}  // namespace agentvault::cli
