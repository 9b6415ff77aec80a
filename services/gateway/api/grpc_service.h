#ifndef SERVICES_GATEWAY_API_GRPC_SERVICE_H_
#define SERVICES_GATEWAY_API_GRPC_SERVICE_H_

#include <functional>
#include <utility>

#include "agentvault/v1/gateway.grpc.pb.h"
#include "lib/server/guard.h"
#include "services/gateway/tasks/task_api.h"

namespace agentvault::gateway {

// gRPC in front of TaskApi.
class GrpcService : public v1::Gateway::Service {
 public:
  using Context = grpc::ServerContext;

  GrpcService(TaskApi& api, Authenticator authenticate)
      : api_(api), guard_("Gateway", std::move(authenticate)) {}

  grpc::Status Submit(Context* context, const v1::SubmitRequest* request,
                      v1::SubmitResponse* response) override {
    return Serve(*context, "Submit", &TaskApi::Submit, *request, *response);
  }
  grpc::Status Rerun(Context* context, const v1::RerunRequest* request,
                     v1::SubmitResponse* response) override {
    return Serve(*context, "Rerun", &TaskApi::Rerun, *request, *response);
  }
  grpc::Status Get(Context* context, const v1::GetRequest* request,
                   v1::Task* response) override {
    return Serve(*context, "Get", &TaskApi::Get, *request, *response);
  }
  grpc::Status List(Context* context, const v1::ListRequest* request,
                    v1::ListResponse* response) override {
    return Serve(*context, "List", &TaskApi::List, *request, *response);
  }
  grpc::Status Cancel(Context* context, const v1::CancelRequest* request,
                      v1::Task* response) override {
    return Serve(*context, "Cancel", &TaskApi::Cancel, *request, *response);
  }
  grpc::Status Preview(Context* context, const v1::PreviewRequest* request,
                       v1::PreviewResponse* response) override {
    return Serve(*context, "Preview", &TaskApi::Preview, *request, *response);
  }
  grpc::Status Approve(Context* context, const v1::ApproveRequest* request,
                       v1::Task* response) override {
    return Serve(*context, "Approve", &TaskApi::Approve, *request, *response);
  }
  grpc::Status Reject(Context* context, const v1::RejectRequest* request,
                      v1::Task* response) override {
    return Serve(*context, "Reject", &TaskApi::Reject, *request, *response);
  }
  grpc::Status RetryPublication(Context* context,
                                const v1::RetryPublicationRequest* request,
                                v1::Task* response) override {
    return Serve(*context, "RetryPublication", &TaskApi::RetryPublication,
                 *request, *response);
  }
  grpc::Status GetReport(Context* context, const v1::GetReportRequest* request,
                         v1::Report* response) override {
    return Serve(*context, "GetReport", &TaskApi::GetReport, *request,
                 *response);
  }
  grpc::Status GetCatalog(Context* context,
                          const v1::GetCatalogRequest* request,
                          v1::Catalog* response) override {
    return Serve(*context, "GetCatalog", &TaskApi::GetCatalog, *request,
                 *response);
  }
  grpc::Status GetEndpoints(Context* context,
                            const v1::GetEndpointsRequest* request,
                            v1::Endpoints* response) override {
    return Serve(*context, "GetEndpoints", &TaskApi::GetEndpoints, *request,
                 *response);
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

 private:
  template <typename Call, typename Request, typename Response>
  grpc::Status Serve(Context& context, const char* name, Call call,
                     const Request& request, Response& response) {
    return guard_.Serve(context, name, response, [&](const v1::Caller& caller) {
      // With its sanitizers, GCC 12 miscompiles `.*` on a capture.
      return std::invoke(call, api_, request, caller);
    });
  }

  TaskApi& api_;
  Guard guard_;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_API_GRPC_SERVICE_H_
