#ifndef SERVICES_EXECUTOR_EGRESS_UPSTREAM_H_
#define SERVICES_EXECUTOR_EGRESS_UPSTREAM_H_

#include <memory>
#include <stop_token>

#include "absl/status/status.h"
#include "agentvault/v1/record.pb.h"
#include "services/executor/egress/response_writer.h"
#include "services/executor/policy/policy.pb.h"
#include "services/executor/policy/request.h"

namespace agentvault::executor {

// Forwards one connection's requests, and keeps the connection behind them
// open. It follows no redirect: the step does, and is judged again. One thread
// at a time.
class Upstream {
 public:
  Upstream();
  ~Upstream();

  // Sends `headers` in place of the request's own, and fills in `exchange`,
  // which says what secrets they hold. PermissionDenied if the host has only
  // addresses that the rule does not allow; Unavailable if no whole answer
  // came.
  absl::Status Forward(const ProxyRequest& request, const Headers& headers,
                       const PolicyFile::EgressRule& rule,
                       const std::stop_token& stop, ResponseWriter& response,
                       v1::Exchange& exchange);

 private:
  struct Handles;

  // A connection was checked under one rule, so it serves no other.
  const PolicyFile::EgressRule* rule_ = nullptr;
  std::unique_ptr<Handles> handles_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_EGRESS_UPSTREAM_H_
