#include "lib/server/guard.h"

#include "lib/access/roles.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/metrics/metrics.h"
#include "lib/rpc/client.h"
#include "lib/rpc/transport.h"

namespace agentvault {
namespace {

constexpr Metric kCalls = {"rpcs_total", "RPCs answered, by method and code."};
constexpr Metric kSeconds = {"rpc_seconds", "Time taken to answer an RPC."};

}  // namespace

grpc::Status Guard::Serve(
    grpc::ServerContext& context, const char* method,
    absl::FunctionRef<absl::Status(const v1::Caller&)> handler) const {
  const Clock::time_point start = Clock::now();
  const absl::StatusOr<v1::Caller> caller = Enter(context, method);
  return Leave(context, method, start,
               caller.ok() ? handler(*caller) : caller.status());
}

absl::StatusOr<v1::Caller> Guard::Enter(const grpc::ServerContextBase& context,
                                        const char* method) const {
  const std::string rpc = absl::StrCat(service_, ".", method);
  absl::string_view authorization;
  if (const auto header = context.client_metadata().find("authorization");
      header != context.client_metadata().end()) {
    authorization = {header->second.data(), header->second.size()};
  }
  absl::StatusOr<v1::Caller> caller = Admit(authenticate_, authorization, rpc);
  if (caller.ok() && IsService(*caller)) {
    const absl::Status shown =
        CheckCallerIs(caller->name(), context.auth_context().get());
    if (!shown.ok()) caller = shown;
  }
  if (!caller.ok()) {
    LogWarning("call refused", {{"rpc", rpc},
                                {"peer", context.peer()},
                                {"reason", caller.status().message()}});
  }
  return caller;
}

grpc::Status Guard::Leave(grpc::ServerContextBase& context, const char* method,
                          Clock::time_point start,
                          const absl::Status& status) const {
  const std::string rpc = absl::StrCat(service_, ".", method);
  Count(kCalls,
        {{"rpc", rpc}, {"code", absl::StatusCodeToString(status.code())}});
  ObserveSince(kSeconds, start, {{"rpc", rpc}});
  if (status.ok()) return grpc::Status::OK;
  context.AddTrailingMetadata(kAnsweredTrailer, "1");
  if (IsUnknownToken(status))
    context.AddTrailingMetadata(kUnknownTokenTrailer, "1");
  // A status travels in a header, whose size is limited.
  return {static_cast<grpc::StatusCode>(status.code()),
          OneLine(status.message(), 1500)};
}

}  // namespace agentvault
