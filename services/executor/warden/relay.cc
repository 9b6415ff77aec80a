#include "services/executor/warden/relay.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "lib/base/unique_fd.h"
#include "services/executor/warden/channel.h"
#include "services/executor/warden/layout.h"
#include "services/executor/warden/system.h"

namespace agentvault::warden {
namespace {

// A port's listener has this id, less the port's index.
constexpr uint32_t kListenerId = UINT32_MAX;

Report About(uint32_t connection) {
  Report report;
  report.mutable_traffic()->set_connection(connection);
  return report;
}

}  // namespace

void Relay::Listen(Port port, int number) {
  if (!events_.valid()) events_.Reset(epoll_create1(EPOLL_CLOEXEC));
  UniqueFd& listener = listeners_.at(port).socket;
  listener.Reset(
      socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const sockaddr_in address = {.sin_family = AF_INET,
                               .sin_port = htons(number),
                               .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int on = 1;
  Require(events_.valid() && listener.valid() &&
              setsockopt(listener.get(), IPPROTO_TCP, TCP_NODELAY, &on,
                         sizeof on) == 0 &&
              bind(listener.get(), reinterpret_cast<const sockaddr*>(&address),
                   sizeof address) == 0 &&
              listen(listener.get(), SOMAXCONN) == 0,
          "listen on a relayed port");
  // Under Docker the channel is a pipe, whose default size stalls a download.
  fcntl(STDIN_FILENO, F_SETPIPE_SZ, static_cast<int>(kProxyWindow));
  UpdateListener(port);
}

void Relay::UpdateListener(Port port) {
  Listener& listener = listeners_.at(port);
  Watch(listener.socket.get(), kListenerId - port, listener.watched,
        listener.connections < kMaxProxyConnections ? uint32_t{EPOLLIN} : 0);
}

void Relay::Watch(int fd, uint32_t id, uint32_t& watched,
                  uint32_t wanted) const {
  if (wanted == watched) return;
  // One that is not wanted is removed, or its hang-up would be reported without
  // end.
  const int change = watched == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
  epoll_event event = {.events = wanted, .data = {.u32 = id}};
  Require(epoll_ctl(events_.get(), wanted == 0 ? EPOLL_CTL_DEL : change, fd,
                    &event) == 0,
          "epoll_ctl");
  watched = wanted;
}

bool Relay::Serve() {
  std::array<epoll_event, 8> ready;
  const int count =
      events_.valid() ? epoll_wait(events_.get(), ready.data(), ready.size(), 0)
                      : 0;
  for (int i = 0; i < count; ++i) {
    const uint32_t id = ready.at(i).data.u32;
    if (id >= kListenerId - kModel) Accept(static_cast<Port>(kListenerId - id));
    const auto found = connections_.find(id);
    if (found == connections_.end()) continue;
    Write(id, found->second);
    Read(id, found->second);
    Update(id, found->second);
  }
  return count > 0;
}

void Relay::Accept(Port port) {
  Listener& listener = listeners_.at(port);
  UniqueFd socket(accept4(listener.socket.get(), nullptr, nullptr,
                          SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!socket.valid() || (port == kModel && !admits_(socket.get()))) return;
  ++listener.connections;
  Report report = About(++last_id_);
  report.mutable_traffic()->set_to_model(port == kModel);
  Channel::Send(report);
  Update(last_id_, connections_[last_id_] = {.socket = std::move(socket),
                                             .port = port,
                                             .credit = kProxyWindow});
}

void Relay::Read(uint32_t id, Connection& connection) {
  if (connection.read_ended || connection.credit == 0) return;
  std::array<char, 65536> buffer;
  const ssize_t size = read(connection.socket.get(), buffer.data(),
                            std::min(buffer.size(), connection.credit));
  if (size < 0 && errno == EAGAIN) return;
  Report report = About(id);
  if (size > 0) {
    connection.credit -= size;
    report.mutable_traffic()->set_data(buffer.data(), size);
  } else {
    connection.read_ended = true;
    report.mutable_traffic()->set_end(true);
  }
  Channel::Send(report);
}

void Relay::Write(uint32_t id, Connection& connection) {
  if (connection.pending.empty()) return;
  const ssize_t size = write(connection.socket.get(), connection.pending.data(),
                             connection.pending.size());
  if (size < 0 && errno == EAGAIN) return;
  Report report = About(id);
  if (size < 0) {
    connection.pending.clear();
    report.mutable_traffic()->set_reset(true);
    return Channel::Send(report);
  }
  connection.pending.erase(0, size);
  connection.written += size;
  if (connection.written < kProxyWindow / 4) return;
  report.mutable_traffic()->set_credit(std::exchange(connection.written, 0));
  Channel::Send(report);
}

void Relay::Take(Traffic& traffic) {
  const auto found = connections_.find(traffic.connection());
  if (found == connections_.end()) return;
  auto& [id, connection] = *found;
  connection.credit += traffic.credit();
  connection.closing |= traffic.end();
  if (connection.pending.empty()) {
    connection.pending.swap(*traffic.mutable_data());
  } else {
    connection.pending += traffic.data();
  }
  Write(id, connection);
  Update(id, connection);
}

void Relay::Update(uint32_t id, Connection& connection) {
  uint32_t wanted = 0;
  if (!connection.pending.empty()) wanted |= EPOLLOUT;
  if (!connection.closing && !connection.read_ended && connection.credit > 0) {
    wanted |= EPOLLIN;
  }
  Watch(connection.socket.get(), id, connection.watched, wanted);
  const Port port = connection.port;
  if (connection.closing && connection.pending.empty()) {
    connections_.erase(id);
    --listeners_.at(port).connections;
  }
  UpdateListener(port);
}

}  // namespace agentvault::warden
