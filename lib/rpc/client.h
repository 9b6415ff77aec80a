#ifndef LIB_RPC_CLIENT_H_
#define LIB_RPC_CLIENT_H_

#include <memory>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "grpcpp/channel.h"
#include "grpcpp/client_context.h"
#include "lib/access/credentials.h"
#include "lib/base/status.h"
#include "lib/base/time.h"
#include "lib/config/settings.h"

namespace agentvault {

// Above the largest blob, so that our own limits, with their clearer messages,
// are met first.
inline constexpr int kMaxMessageBytes = 48 << 20;

inline constexpr Millis kDefaultDeadline = std::chrono::seconds(30);

// Marks an error as a service's own answer, and not the transport's.
inline constexpr const char* kAnsweredTrailer = "agent-vault-answered";
// Marks it as UnknownTokenError.
inline constexpr const char* kUnknownTokenTrailer = "agent-vault-unknown-token";

// Sends gRPC's own complaints to our log. Safe to repeat.
void StartGrpc();

// A connection to one service. Every call made through it has a deadline and a
// credential. Thread-safe.
class Peer {
 public:
  // `name` is such as "ledger". With TLS, its certificate must have that role.
  Peer(std::string name, const Address& address, CredentialSource credentials,
       const TlsFiles& tls = {});

  const Address& address() const { return address_; }
  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }

  // Waits a moment for a connection that is being made.
  bool IsConnected() const;

  std::unique_ptr<grpc::ClientContext> NewContext(Millis deadline) const;

  // A failure of the connection itself becomes Unavailable, naming the service.
  absl::Status ToStatus(const grpc::ClientContext& context,
                        const grpc::Status& status) const;

  template <typename Stub, typename Request, typename Response>
  absl::StatusOr<Response> Call(
      Stub& stub,
      grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                   Response*),
      const Request& request, Millis deadline = kDefaultDeadline,
      const std::stop_token& stop = {}) const {
    const auto context = NewContext(deadline);
    const std::stop_callback cancel(stop, [&] { context->TryCancel(); });
    Response response;
    RETURN_IF_ERROR(
        ToStatus(*context, (stub.*method)(context.get(), request, &response)));
    return response;
  }

 private:
  std::string name_;
  Address address_;
  CredentialSource credentials_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace agentvault

#endif  // LIB_RPC_CLIENT_H_
