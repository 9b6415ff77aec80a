#include "lib/rpc/client.h"

#include <utility>

#include "absl/synchronization/mutex.h"
#include "grpc/grpc.h"
#include "grpc/support/log.h"
#include "grpcpp/create_channel.h"
#include "lib/base/log.h"
#include "lib/net/certificates.h"
#include "lib/rpc/transport.h"
#include "re2/re2.h"

namespace agentvault {

void StartGrpc() {
  // Debian's Abseil is built to track the order of every lock, which is slow.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  gpr_set_log_function([](gpr_log_func_args* line) {
    LogWarning("gRPC reported an error", {{"error", line->message}});
  });
  // Never undone: shutting gRPC down with its last channel can wait 10 s for a
  // timer.
  grpc_init();
}

Peer::Peer(std::string name, const Address& address,
           CredentialSource credentials, const TlsFiles& tls)
    : name_(std::move(name)),
      address_(address),
      credentials_(std::move(credentials)) {
  StartGrpc();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // A restarted service is back in moments; gRPC would wait up to two minutes.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepAliveMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepAliveMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // Credentials must not go to whatever `http_proxy` names.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (!tls.empty())
    arguments.SetSslTargetNameOverride(CertificateNameOf(name_));
  channel_ = grpc::CreateCustomChannel(address.ToString(), ClientTransport(tls),
                                       arguments);
}

bool Peer::IsConnected() const {
  const grpc_connectivity_state state = channel_->GetState(true);
  return state == GRPC_CHANNEL_READY ||
         (state != GRPC_CHANNEL_TRANSIENT_FAILURE &&
          channel_->WaitForConnected(std::chrono::system_clock::now() +
                                     Millis(100)));
}

std::unique_ptr<grpc::ClientContext> Peer::NewContext(Millis deadline) const {
  // An idle channel notices that its service is back only while it is polled.
  if (channel_->GetState(true) == GRPC_CHANNEL_TRANSIENT_FAILURE) {
    // A name that did not resolve would else be left for up to two minutes.
    grpc::experimental::ChannelResetConnectionBackoff(channel_.get());
    channel_->WaitForConnected(std::chrono::system_clock::now() + Millis(100));
  }
  auto context = std::make_unique<grpc::ClientContext>();
  context->set_deadline(std::chrono::system_clock::now() + deadline);
  context->AddMetadata("authorization", "Bearer " + credentials_());
  return context;
}

absl::Status Peer::ToStatus(const grpc::ClientContext& context,
                            const grpc::Status& status) const {
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  if (status.ok()) return absl::OkStatus();
  const auto& trailers = context.GetServerTrailingMetadata();
  if (trailers.contains(kUnknownTokenTrailer)) return UnknownTokenError();
  if (trailers.contains(kAnsweredTrailer)) {
    return {code, status.error_message()};
  }
  if (code == absl::StatusCode::kUnimplemented) {
    return Invalid("the server at ", address_.ToString(), " is not the ", name_,
                   ", or is from an older release");
  }
  if (code == absl::StatusCode::kDeadlineExceeded) {
    return Unavailable("the ", name_, " did not answer in time");
  }
  if (code == absl::StatusCode::kUnavailable ||
      code == absl::StatusCode::kCancelled ||
      code == absl::StatusCode::kUnknown) {
    static const LazyRE2 kAboutTls = {"(?i)ssl|tls|handshake|verification"};
    return Unavailable(
        "the ", name_, " cannot be reached at ", address_.ToString(),
        RE2::PartialMatch(status.error_message(), *kAboutTls)
            ? absl::StrCat(": TLS failed; it needs a current certificate for ",
                           CertificateNameOf(name_), " from the same CA")
            : "");
  }
  return {code, status.error_message()};
}

}  // namespace agentvault
