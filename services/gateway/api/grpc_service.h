#ifndef SERVICES_GATEWAY_API_GRPC_SERVICE_H_
#define SERVICES_GATEWAY_API_GRPC_SERVICE_H_

#include <utility>

#include "agentvault/v1/gateway.grpc.pb.h"
#include "lib/rpc/guard.h"
#include "services/gateway/tasks/task_api.h"

namespace agentvault::gateway {

// gRPC in front of TaskApi.
class GrpcService : public v1::Gateway::Service {
 public:
  GrpcService(TaskApi& api, Authenticator authenticate)
      : api_(api), guard_("Gateway", std::move(authenticate)) {}

  grpc::Status Submit(grpc::ServerContext* context,
                      const v1::SubmitRequest* request,
                      v1::SubmitResponse* response) override {
    return guard_.Serve(*context, "Submit", *response,
                        [&](const v1::Caller& caller) {
                          return api_.Submit(*request, caller);
                        });
  }

  grpc::Status Get(grpc::ServerContext* context, const v1::GetRequest* request,
                   v1::Task* response) override {
    return guard_.Serve(*context, "Get", *response, [&](const v1::Caller&) {
      return api_.Get(request->task_id());
    });
  }

  grpc::Status List(grpc::ServerContext* context,
                    const v1::ListRequest* request,
                    v1::ListResponse* response) override {
    return guard_.Serve(*context, "List", *response,
                        [&](const v1::Caller&) { return api_.List(*request); });
  }

  grpc::Status Watch(grpc::ServerContext* context,
                     const v1::WatchRequest* request,
                     grpc::ServerWriter<v1::Task>* writer) override {
    return guard_.Serve(*context, "Watch", [&](const v1::Caller&) {
      return api_.Watch(
          request->task_id(),
          [&](const v1::Task& task) { writer->Write(task); },
          [&] { return context->IsCancelled(); });
    });
  }

  grpc::Status Cancel(grpc::ServerContext* context,
                      const v1::CancelRequest* request,
                      v1::Task* response) override {
    return guard_.Serve(*context, "Cancel", *response,
                        [&](const v1::Caller& caller) {
                          return api_.Cancel(request->task_id(), caller);
                        });
  }

  grpc::Status GetCatalog(grpc::ServerContext* context,
                          const v1::GetCatalogRequest* /*request*/,
                          v1::Catalog* response) override {
    return guard_.Serve(*context, "GetCatalog", *response,
                        [&](const v1::Caller&) { return api_.GetCatalog(); });
  }

  grpc::Status GetEndpoints(grpc::ServerContext* context,
                            const v1::GetEndpointsRequest* /*request*/,
                            v1::Endpoints* response) override {
    return guard_.Serve(*context, "GetEndpoints", *response,
                        [&](const v1::Caller&) { return api_.GetEndpoints(); });
  }

 private:
  TaskApi& api_;
  Guard guard_;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_API_GRPC_SERVICE_H_
