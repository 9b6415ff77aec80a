#include "cli/connection.h"

#include <utility>

#include "agentvault/v1/executor.grpc.pb.h"
#include "agentvault/v1/gateway.grpc.pb.h"
#include "cli/route.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/net/http_client.h"
#include "lib/rpc/client.h"

namespace agentvault::cli {
namespace {

using GatewayStub = v1::Gateway::Stub;

// Long enough to read a large repository.
constexpr Millis kFetchDeadline = std::chrono::minutes(15);

class GrpcConnection : public Connection {
 public:
  explicit GrpcConnection(const Route& route)
      : local_(route.local),
        page_(route.page),
        ca_file_(route.ca_file),
        token_(route.token),
        ledger_(RemoteLedger::Connect(route.ledger, route.Credentials(),
                                      {route.ca_file})),
        gateway_("gateway", route.gateway, route.Credentials(),
                 {route.ca_file}),
        executor_("executor", route.executor, route.Credentials(),
                  {route.ca_file}),
        gateway_stub_(gateway_.channel()),
        executor_stub_(executor_.channel()) {}

  bool is_local() const override { return local_; }
  RemoteLedger& ledger() override { return *ledger_; }

  absl::StatusOr<v1::SubmitResponse> Submit(
      const v1::SubmitRequest& request) override {
    return gateway_.Call(
        gateway_stub_, &GatewayStub::Submit, request,
        request.repo().empty() ? kDefaultDeadline : kFetchDeadline);
  }
  absl::StatusOr<v1::Task> Get(const std::string& id) override {
    return gateway_.Call(gateway_stub_, &GatewayStub::Get,
                         About<v1::GetRequest>(id));
  }
  absl::StatusOr<v1::ListResponse> List(
      const v1::ListRequest& request) override {
    return gateway_.Call(gateway_stub_, &GatewayStub::List, request);
  }
  absl::Status Watch(
      const std::string& id,
      const std::function<void(const v1::Task&)>& on_change) override {
    const auto context = gateway_.NewContext(std::chrono::hours(1));
    const auto stream =
        gateway_stub_.Watch(context.get(), About<v1::WatchRequest>(id));
    for (v1::Task task; stream->Read(&task);) on_change(task);
    return gateway_.ToStatus(*context, stream->Finish());
  }
  absl::StatusOr<v1::Task> Cancel(const std::string& id) override {
    return gateway_.Call(gateway_stub_, &GatewayStub::Cancel,
                         About<v1::CancelRequest>(id));
  }
  absl::StatusOr<v1::SubmitResponse> Rerun(
      const v1::RerunRequest& request) override {
    return gateway_.Call(gateway_stub_, &GatewayStub::Rerun, request,
                         kFetchDeadline);
  }

  absl::StatusOr<v1::PreviewResponse> Preview(
      const v1::PreviewRequest& request) override {
    return gateway_.Call(gateway_stub_, &GatewayStub::Preview, request);
  }

  absl::StatusOr<v1::Task> Approve(const v1::ApproveRequest& request) override {
    return gateway_.Call(gateway_stub_, &GatewayStub::Approve, request);
  }

  absl::StatusOr<v1::Task> Reject(const v1::RejectRequest& request) override {
    return gateway_.Call(gateway_stub_, &GatewayStub::Reject, request);
  }

  absl::StatusOr<v1::Task> RetryPublication(
      const v1::RetryPublicationRequest& request) override {
    return gateway_.Call(gateway_stub_, &GatewayStub::RetryPublication,
                         request);
  }

  absl::StatusOr<v1::Report> GetReport(
      const v1::GetReportRequest& request) override {
    return gateway_.Call(gateway_stub_, &GatewayStub::GetReport, request,
                         kFetchDeadline);
  }

  absl::StatusOr<HttpRequest> PostTo(const std::string& path) const override {
    if (page_.empty()) {
      return Invalid(
          "set AGENT_VAULT_URL to the gateway's http:// or https:// address");
    }
    return HttpRequest{
        .method = "POST", .url = page_ + path, .ca_file = ca_file_};
  }

  absl::StatusOr<std::string> SignInLink() override {
    ASSIGN_OR_RETURN(HttpRequest request, PostTo("/sign-in-codes"));
    request.headers = {"Authorization: Bearer " + token_};
    ASSIGN_OR_RETURN(const HttpResponse response, Fetch(request));
    const Json body = ParseJson(response.body).value_or(nullptr);
    if (response.status != 200) {
      return Invalid("the gateway answered HTTP ", response.status, ": ",
                     OneLine(TextOf(body, "error")));
    }
    return page_ + "/#sign-in=" + TextOf(body, "code");
  }

  absl::StatusOr<v1::Catalog> GetCatalog() override {
    return gateway_.Call(gateway_stub_, &GatewayStub::GetCatalog,
                         v1::GetCatalogRequest());
  }
  absl::StatusOr<v1::ExecutorStatus> GetExecutorStatus() override {
    return executor_.Call(executor_stub_, &v1::Executor::Stub::GetStatus,
                          v1::GetStatusRequest());
  }
  absl::StatusOr<v1::AcceptPinResponse> AcceptPin(
      const v1::AcceptPinRequest& request) override {
    return executor_.Call(executor_stub_, &v1::Executor::Stub::AcceptPin,
                          request);
  }

 private:
  template <typename Request>
  static Request About(const std::string& id) {
    Request request;
    request.set_task_id(ToUtf8(id));
    return request;
  }

  const bool local_;
  const std::string page_;
  const Path ca_file_;
  const std::string token_;
  const std::unique_ptr<RemoteLedger> ledger_;
  Peer gateway_;
  Peer executor_;
  GatewayStub gateway_stub_;
  v1::Executor::Stub executor_stub_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(
    const Invocation& invocation) {
  ASSIGN_OR_RETURN(const Route route, FindRoute(invocation));
  return std::make_unique<GrpcConnection>(route);
}

}  // namespace agentvault::cli
