#ifndef SERVICES_GATEWAY_API_GRPC_SERVICE_H_
#define SERVICES_GATEWAY_API_GRPC_SERVICE_H_

#include <utility>

#include "agentvault/v1/gateway.grpc.pb.h"
#include "lib/server/guard.h"
#include "services/gateway/tasks/agent_api.h"
#include "services/gateway/tasks/repo_api.h"
#include "services/gateway/tasks/task_api.h"

namespace agentvault::gateway {

// gRPC in front of TaskApi, RepoApi and AgentApi.
class GrpcService : public v1::Gateway::Service {
 public:
  using Context = grpc::ServerContext;

  GrpcService(TaskApi& api, RepoApi& repos, AgentApi& agents,
              Authenticator authenticate)
      : api_(api),
        repos_(repos),
        agents_(agents),
        guard_("Gateway", std::move(authenticate)) {}

  // Answers the RPC with TaskApi's method of the same name.
#define FORWARD(Name, Response)                                         \
  grpc::Status Name(Context* context, const v1::Name##Request* request, \
                    v1::Response* response) override {                  \
    return guard_.Serve(*context, #Name, *response,                     \
                        [&](const v1::Caller& caller) {                 \
                          return api_.Name(*request, caller);           \
                        });                                             \
  }

  FORWARD(Get, Task)
  FORWARD(List, ListResponse)
  FORWARD(ListEvents, ListEventsResponse)
  FORWARD(Cancel, Task)
  FORWARD(Preview, PreviewResponse)
  FORWARD(Approve, Task)
  FORWARD(Reject, Task)
  FORWARD(RetryPublication, Task)
  FORWARD(GetReport, Report)
  FORWARD(GetCatalog, Catalog)
  FORWARD(GetEndpoints, Endpoints)
#undef FORWARD

  grpc::Status Submit(Context* context, const v1::SubmitRequest* request,
                      v1::SubmitResponse* response) override {
    grpc::Status status = guard_.Serve(*context, "Submit", *response,
                                       [&](const v1::Caller& caller) {
                                         return api_.Submit(*request, caller);
                                       });
    if (!request->return_chore()) response->clear_chore();
    return status;
  }

  grpc::Status Rerun(Context* context, const v1::RerunRequest* request,
                     v1::SubmitResponse* response) override {
    return ServeId(*context, "Rerun", *response, [&](const v1::Caller& caller) {
      return api_.Rerun(*request, caller);
    });
  }

  grpc::Status Watch(Context* context, const v1::WatchRequest* request,
                     grpc::ServerWriter<v1::Task>* writer) override {
    return guard_.Serve(*context, "Watch", [&](const v1::Caller& caller) {
      return api_.Watch(
          request->task_id(), caller,
          [&](const v1::Task& task) { writer->Write(task); },
          [&] { return context->IsCancelled(); });
    });
  }

  grpc::Status InspectRepo(Context* context,
                           const v1::InspectRepoRequest* request,
                           v1::SubmitResponse* response) override {
    return ServeId(*context, "InspectRepo", *response,
                   [&](const v1::Caller& caller) {
                     return repos_.InspectRepo(*request, caller);
                   });
  }

  grpc::Status AddRepo(Context* context, const v1::AddRepoRequest* request,
                       v1::SubmitResponse* response) override {
    return ServeId(
        *context, "AddRepo", *response, [&](const v1::Caller& caller) {
          return repos_.AddRepo(*request, caller, AuthorizationOf(*context));
        });
  }

  grpc::Status ListRepos(Context* context, const v1::ListReposRequest* request,
                         v1::ListReposResponse* response) override {
    return guard_.Serve(*context, "ListRepos", *response,
                        [&](const v1::Caller& caller) {
                          return repos_.ListRepos(*request, caller);
                        });
  }

  grpc::Status RemoveRepo(Context* context,
                          const v1::RemoveRepoRequest* request,
                          v1::RemoveRepoResponse* response) override {
    return guard_.Serve(
        *context, "RemoveRepo", *response, [&](const v1::Caller& caller) {
          return repos_.RemoveRepo(*request, caller, AuthorizationOf(*context));
        });
  }

  grpc::Status InspectAgent(Context* context,
                            const v1::AddAgentRequest* request,
                            v1::SubmitResponse* response) override {
    return ServeId(*context, "InspectAgent", *response,
                   [&](const v1::Caller& caller) {
                     return agents_.InspectAgent(*request, caller);
                   });
  }

  grpc::Status AddAgent(Context* context, const v1::AddAgentRequest* request,
                        v1::SubmitResponse* response) override {
    return ServeId(
        *context, "AddAgent", *response, [&](const v1::Caller& caller) {
          return agents_.AddAgent(*request, caller, AuthorizationOf(*context));
        });
  }

  grpc::Status ListAgents(Context* context,
                          const v1::ListAgentsRequest* request,
                          v1::ListAgentsResponse* response) override {
    return guard_.Serve(*context, "ListAgents", *response,
                        [&](const v1::Caller& caller) {
                          return agents_.ListAgents(*request, caller);
                        });
  }

  grpc::Status RemoveAgent(Context* context,
                           const v1::RemoveAgentRequest* request,
                           v1::RemoveAgentResponse* response) override {
    return guard_.Serve(*context, "RemoveAgent", *response,
                        [&](const v1::Caller& caller) {
                          return agents_.RemoveAgent(*request, caller,
                                                     AuthorizationOf(*context));
                        });
  }

 private:
  // Answers with only the task's id, which can be passed as it is to Get.
  template <typename Handler>
  grpc::Status ServeId(Context& context, const char* method,
                       v1::SubmitResponse& response, const Handler& handler) {
    grpc::Status status = guard_.Serve(context, method, response, handler);
    response.clear_chore();
    return status;
  }

  // Of a call that was admitted, and so has one.
  static std::string AuthorizationOf(const Context& context) {
    const grpc::string_ref value =
        context.client_metadata().find("authorization")->second;
    return {value.data(), value.size()};
  }

  TaskApi& api_;
  RepoApi& repos_;
  AgentApi& agents_;
  Guard guard_;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_API_GRPC_SERVICE_H_
