#include "lib/rpc/client.h"

#include <utility>

#include "absl/synchronization/mutex.h"
#include "grpc/grpc.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"

namespace agentvault {

void SkipLockOrderChecks() {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
}

Peer::Peer(std::string name, const Address& address,
           CredentialSource credentials)
    : name_(std::move(name)),
      address_(address),
      credentials_(std::move(credentials)) {
  // Never undone: shutting gRPC down with its last channel can wait 10 s for a
  // timer.
  grpc_init();
  SkipLockOrderChecks();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // A restarted service is back in moments; gRPC would wait up to two minutes.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  // A long call must notice a service that has hung or been cut off.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 20'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // Credentials must not go to whatever `http_proxy` names.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  channel_ = grpc::CreateCustomChannel(
      address.ToString(), grpc::InsecureChannelCredentials(), arguments);
}

std::unique_ptr<grpc::ClientContext> Peer::NewContext(Millis deadline) const {
  // An idle channel notices that its service is back only while it is polled.
  if (channel_->GetState(true) == GRPC_CHANNEL_TRANSIENT_FAILURE) {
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
  if (status.ok() ||
      context.GetServerTrailingMetadata().contains(kAnsweredTrailer)) {
    return {code, status.error_message()};
  }
  if (code == absl::StatusCode::kUnimplemented) {
    return Invalid("what answers at ", address_.ToString(), " is not the ",
                   name_, ", or is of an older release");
  }
  if (code == absl::StatusCode::kDeadlineExceeded) {
    return Unavailable("the ", name_, " did not answer in time");
  }
  if (code == absl::StatusCode::kUnavailable ||
      code == absl::StatusCode::kCancelled ||
      code == absl::StatusCode::kUnknown) {
    return Unavailable("the ", name_, " cannot be reached at ",
                       address_.ToString());
  }
  return {code, status.error_message()};
}

}  // namespace agentvault
