#ifndef LIB_RPC_REPLICAS_H_
#define LIB_RPC_REPLICAS_H_

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/rpc/client.h"

namespace agentvault {

// The copies of a service: one for each address that its name has in DNS.
// Thread-safe.
class Replicas {
 public:
  using List = std::vector<std::shared_ptr<const Peer>>;

  Replicas(std::string name, Address address, CredentialSource credentials,
           TlsFiles tls)
      : name_(std::move(name)),
        address_(std::move(address)),
        credentials_(std::move(credentials)),
        tls_(std::move(tls)) {}

  // As of at most two seconds ago. One that has left works for whoever holds
  // it.
  List All();

  // They take turns, but for those that cannot be reached.
  absl::StatusOr<std::shared_ptr<const Peer>> Next();

  template <typename Stub, typename Request, typename Response>
  absl::StatusOr<Response> Call(
      grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                   Response*),
      const Request& request, Millis deadline,
      const std::stop_token& stop = {}) {
    ASSIGN_OR_RETURN(const std::shared_ptr<const Peer> peer, Next());
    Stub stub(peer->channel());
    return peer->Call(stub, method, request, deadline, stop);
  }

 private:
  const std::string name_;
  const Address address_;
  const CredentialSource credentials_;
  const TlsFiles tls_;

  std::mutex mutex_;
  List known_;
  Clock::time_point resolve_at_;
  size_t turn_ = 0;
};

}  // namespace agentvault

#endif  // LIB_RPC_REPLICAS_H_
