#ifndef SERVICES_EXECUTOR_WARDEN_RELAY_H_
#define SERVICES_EXECUTOR_WARDEN_RELAY_H_

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "lib/base/unique_fd.h"
#include "services/executor/warden/layout.h"
#include "services/executor/warden/warden.pb.h"

namespace agentvault::warden {

// Carries connections to the proxy's port and the model's over the channel, as
// bytes. It judges nothing and never waits.
class Relay {
 public:
  void ListenForProxy() { Listen(kProxy, kProxyPort); }
  // A connection is closed unless `admits` is true for its socket.
  void ListenForModel(std::function<bool(int)> admits) {
    admits_ = std::move(admits);
    Listen(kModel, kModelPort);
  }

  // Readable when there is work for Serve. Negative unless it is listening.
  int fd() const { return events_.get(); }
  // False if there was none.
  bool Serve();

  void Take(Traffic& traffic);

 private:
  enum Port : uint8_t { kProxy, kModel };

  struct Connection {
    UniqueFd socket;
    Port port = kProxy;
    size_t credit = 0;    // How much more the executor will take.
    size_t written = 0;   // Not yet credited to the executor.
    std::string pending;  // For the step.
    bool read_ended = false;
    bool closing = false;
    uint32_t watched = 0;
  };

  struct Listener {
    UniqueFd socket;
    uint32_t watched = 0;
    // Each port has its own limit, so that neither can starve the other.
    size_t connections = 0;
  };

  void Listen(Port port, int number);
  void Accept(Port port);
  void UpdateListener(Port port);
  void Read(uint32_t id, Connection& connection);
  void Write(uint32_t id, Connection& connection);
  // Closes it if it is done with, and otherwise watches for what it can do
  // next.
  void Update(uint32_t id, Connection& connection);
  void Watch(int fd, uint32_t id, uint32_t& watched, uint32_t wanted) const;

  UniqueFd events_;
  std::array<Listener, 2> listeners_;
  std::function<bool(int)> admits_;
  uint32_t last_id_ = 0;
  std::map<uint32_t, Connection> connections_;
};

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_RELAY_H_
