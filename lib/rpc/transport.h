// TLS for gRPC.

#ifndef LIB_RPC_TRANSPORT_H_
#define LIB_RPC_TRANSPORT_H_

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "grpcpp/security/auth_context.h"
#include "grpcpp/security/credentials.h"
#include "grpcpp/security/server_credentials.h"
#include "lib/config/settings.h"

namespace agentvault {

// Both ends ping a quiet connection, and wait as long again for the answer. So
// each notices a peer that has hung or been cut off.
inline constexpr int kKeepAliveMs = 10'000;

// Each reads its files again as they change. With none, it is plain text.
std::shared_ptr<grpc::ChannelCredentials> ClientTransport(const TlsFiles& tls);
// A caller need not show a certificate, but one that it shows must be good.
std::shared_ptr<grpc::ServerCredentials> ServerTransport(const TlsFiles& tls);

// Unauthenticated if the connection has TLS, and the caller's certificate is
// not that service's.
absl::Status CheckCallerIs(const std::string& service,
                           const grpc::AuthContext* connection);

}  // namespace agentvault

#endif  // LIB_RPC_TRANSPORT_H_
