#ifndef CLI_CONNECTION_H_
#define CLI_CONNECTION_H_

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/executor.pb.h"
#include "agentvault/v1/gateway.pb.h"
#include "cli/console.h"
#include "lib/net/http_client.h"
#include "lib/rpc/remote_ledger.h"

namespace agentvault::cli {

// The services, as the CLI calls them. Thread-safe.
class Connection {
 public:
  // Goes to AGENT_VAULT_URL if it is set, and else to what `up` started. The
  // local token is never sent anywhere but there.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(
      const Invocation& invocation);

  virtual ~Connection() = default;

  // True if these are the services of this AGENT_VAULT_HOME.
  virtual bool is_local() const = 0;
  virtual RemoteLedger& ledger() = 0;

  virtual absl::StatusOr<v1::SubmitResponse> Submit(
      const v1::SubmitRequest& request) = 0;
  virtual absl::StatusOr<v1::Task> Get(const std::string& id) = 0;
  virtual absl::StatusOr<v1::ListResponse> List(
      const v1::ListRequest& request) = 0;
  virtual absl::Status Watch(
      const std::string& id,
      const std::function<void(const v1::Task&)>& on_change) = 0;
  virtual absl::StatusOr<v1::Task> Cancel(const std::string& id) = 0;
  virtual absl::StatusOr<v1::SubmitResponse> Rerun(
      const v1::RerunRequest& request) = 0;
  virtual absl::StatusOr<v1::PreviewResponse> Preview(
      const v1::PreviewRequest& request) = 0;
  virtual absl::StatusOr<v1::Task> Approve(
      const v1::ApproveRequest& request) = 0;
  virtual absl::StatusOr<v1::Task> Reject(const v1::RejectRequest& request) = 0;
  virtual absl::StatusOr<v1::Task> RetryPublication(
      const v1::RetryPublicationRequest& request) = 0;
  virtual absl::StatusOr<v1::Report> GetReport(
      const v1::GetReportRequest& request) = 0;
  // A POST to that path of the gateway's HTTP server, with no token yet.
  virtual absl::StatusOr<HttpRequest> PostTo(const std::string& path) const = 0;
  // A link that opens the web page, signed in. It works once.
  virtual absl::StatusOr<std::string> SignInLink() = 0;
  virtual absl::StatusOr<v1::Catalog> GetCatalog() = 0;
  virtual absl::StatusOr<v1::ExecutorStatus> GetExecutorStatus() = 0;
  virtual absl::StatusOr<v1::AcceptPinResponse> AcceptPin(
      const v1::AcceptPinRequest& request) = 0;
};

}  // namespace agentvault::cli

#endif  // CLI_CONNECTION_H_
