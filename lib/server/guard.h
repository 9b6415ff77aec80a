#ifndef LIB_SERVER_GUARD_H_
#define LIB_SERVER_GUARD_H_

#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "grpcpp/server_context.h"
#include "lib/access/credentials.h"
#include "lib/base/status.h"
#include "lib/base/time.h"

namespace agentvault {

// The door of a gRPC service: every handler runs inside Serve, which admits the
// caller, counts the call, and converts its status. Thread-safe.
class Guard {
 public:
  // `service` is such as "Gateway".
  Guard(std::string service, Authenticator authenticate)
      : service_(std::move(service)), authenticate_(std::move(authenticate)) {}

  // The two halves of Serve, for a handler that answers later.
  absl::StatusOr<v1::Caller> Enter(const grpc::ServerContextBase& context,
                                   const char* method) const;
  grpc::Status Leave(grpc::ServerContextBase& context, const char* method,
                     Clock::time_point start, const absl::Status& status) const;

  grpc::Status Serve(
      grpc::ServerContext& context, const char* method,
      absl::FunctionRef<absl::Status(const v1::Caller&)> handler) const;

  // For a handler that returns the response.
  template <typename Response, typename Handler>
  grpc::Status Serve(grpc::ServerContext& context, const char* method,
                     Response& response, const Handler& handler) const {
    return Serve(context, method, [&](const v1::Caller& caller) {
      absl::StatusOr<Response> answer = handler(caller);
      if (!answer.ok()) return answer.status();
      response = *std::move(answer);
      return absl::OkStatus();
    });
  }

 private:
  std::string service_;
  Authenticator authenticate_;
};

}  // namespace agentvault

#endif  // LIB_SERVER_GUARD_H_
