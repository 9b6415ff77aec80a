#include "lib/rpc/replicas.h"

#include <netdb.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>

namespace agentvault {
namespace {

// Nothing if DNS gave no answer either way.
std::optional<std::set<std::string>> Resolve(const std::string& host) {
  addrinfo hints = {};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found);
  std::set<std::string> addresses;
  if (error != 0)
    return error == EAI_NONAME ? std::optional(addresses) : std::nullopt;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found,
                                                             freeaddrinfo);
  for (const addrinfo* entry = found; entry != nullptr;
       entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text = {};
    if (getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(),
                    nullptr, 0, NI_NUMERICHOST) == 0) {
      addresses.insert(text.data());
    }
  }
  return addresses;
}

}  // namespace

Replicas::List Replicas::All() {
  std::unique_lock lock(mutex_);
  if (Clock::now() < resolve_at_ && !known_.empty()) return known_;
  resolve_at_ = Clock::now() + std::chrono::seconds(2);
  lock.unlock();
  std::optional<std::set<std::string>> hosts = Resolve(address_.host);
  lock.lock();
  if (!hosts) return known_;
  std::erase_if(known_, [&hosts](const auto& peer) {
    return hosts->erase(peer->address().host) == 0;
  });
  for (const std::string& host : *hosts) {
    known_.push_back(std::make_shared<Peer>(name_, Address{host, address_.port},
                                            credentials_, tls_));
  }
  return known_;
}

absl::StatusOr<std::shared_ptr<const Peer>> Replicas::Next() {
  List peers = All();
  if (peers.empty()) {
    return Unavailable("the ", name_, " cannot be reached: ", address_.host,
                       " has no address");
  }
  if (peers.size() == 1) return peers.front();
  {
    const std::scoped_lock lock(mutex_);
    std::ranges::rotate(
        peers, peers.begin() + static_cast<ptrdiff_t>(turn_++ % peers.size()));
  }
  const auto connected = std::ranges::find_if(peers, &Peer::IsConnected);
  return connected == peers.end() ? peers.front() : *connected;
}

}  // namespace agentvault
