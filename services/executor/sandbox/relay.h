#ifndef SERVICES_EXECUTOR_SANDBOX_RELAY_H_
#define SERVICES_EXECUTOR_SANDBOX_RELAY_H_

#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <stop_token>

#include "absl/status/status.h"
#include "services/executor/sandbox/stream.h"
#include "services/executor/warden/warden.pb.h"

namespace agentvault::executor {

// The executor's end of the connections that a warden relays. Its methods are
// for the thread that reads the channel, and never wait for a write: the warden
// may be waiting for that thread to read.
class Relay {
 public:
  // The token says that the step has ended. What the step sent before that can
  // still be read.
  using Handler = std::function<void(Stream&, const std::stop_token&)>;
  using Sender = std::function<bool(const warden::Order&)>;

  Relay(Handler for_proxy, Handler for_model, Sender send);
  // Returns once every handler has.
  ~Relay();

  // Unavailable if the warden breaks the protocol.
  absl::Status Take(const warden::Traffic& traffic);

  // Call it once at most.
  void SendSoon(const warden::Order& order);

 private:
  class Connection;

  const Handler for_proxy_;
  const Handler for_model_;
  const Sender send_;
  std::stop_source step_ended_;
  uint32_t last_id_ = 0;
  std::map<uint32_t, std::unique_ptr<Connection>> connections_;
  std::future<bool> sending_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_SANDBOX_RELAY_H_
