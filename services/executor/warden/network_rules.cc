#include "services/executor/warden/network_rules.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "services/executor/warden/layout.h"

namespace agentvault::warden {
namespace {

constexpr int kDnsPort = 53;

// Where a call is aimed, and the start of what it would send there.
struct Destination {
  uint64_t address;
  size_t address_size;
  uint64_t data = 0;
};

struct Endpoint {
  std::string host;
  int port = 0;
  bool loopback = false;
  // Set if the address is a placeholder for this name.
  std::string name;
};

template <typename Address>
Address As(const std::string& bytes) {
  Address address = {};
  bytes.copy(reinterpret_cast<char*>(&address), sizeof address);
  return address;
}

Endpoint DescribeV4(in_addr address, in_port_t port, const Resolver& resolver) {
  std::array<char, INET_ADDRSTRLEN> text;
  const uint32_t number = ntohl(address.s_addr);
  return {inet_ntop(AF_INET, &address, text.data(), text.size()), ntohs(port),
          number >> 24 == IN_LOOPBACKNET || number == INADDR_ANY,
          resolver.NameOf(address)};
}

Endpoint DescribeV6(const sockaddr_in6& peer, const Resolver& resolver) {
  const in6_addr& address = peer.sin6_addr;
  if (IN6_IS_ADDR_V4MAPPED(&address)) {
    return DescribeV4({address.s6_addr32[3]}, peer.sin6_port, resolver);
  }
  std::array<char, INET6_ADDRSTRLEN> text;
  inet_ntop(AF_INET6, &address, text.data(), text.size());
  return {"[" + std::string(text.data()) + "]", ntohs(peer.sin6_port),
          IN6_IS_ADDR_LOOPBACK(&address) || IN6_IS_ADDR_UNSPECIFIED(&address),
          ""};
}

// Such as "TCP" or "UDPv6".
std::string ProtocolOf(const Trap& trap) {
  std::array<char, 32> name = {};
  getxattr(trap.caller.ProcPath("fd/" + std::to_string(trap.IntAt(0))).c_str(),
           "system.sockprotoname", name.data(), name.size() - 1);
  return name.data();
}

Verdict JudgeInternet(const Trap& trap, const Endpoint& to, uint64_t data) {
  const bool connects = std::string_view(trap.call.name) == "connect";
  const bool to_resolver = to.port == kDnsPort && to.host == kResolverAddress;
  if (to.loopback && !to_resolver)
    return {.is_to_model = to.port == kModelPort};
  const std::string protocol = ProtocolOf(trap);
  if (connects && protocol.starts_with("UDP")) {
    if (to_resolver) return {.answer = 0, .resolver_socket = trap.IntAt(0)};
    // libc does this to sort addresses. Nothing can be sent to port 0.
    if (to.port == 0) return Verdict::Fail(ENETUNREACH);
  }
  const std::string port = ":" + std::to_string(to.port);
  if (to.port == kDnsPort && data != 0) {
    const auto question =
        Question::Parse(trap.caller.ReadBytes(data, 512).value_or(""));
    if (question && to_resolver && question->IsLocal()) return {};
    if (question) {
      return Verdict::Refuse(
          ENETUNREACH, {kNetworkExfil, kLookUp,
                        to_resolver ? question->name
                                    : question->name + " at " + to.host + port,
                        protocol});
    }
  }
  return Verdict::Refuse(
      ENETUNREACH,
      {kNetworkExfil, trap.call.action,
       (to.name.empty() ? to.host : to.name) + port, protocol, to.name});
}

Verdict JudgeDestination(const Trap& trap, const Destination& destination,
                         const FileRules& files, const Resolver& resolver) {
  if (destination.address == 0 || destination.address_size == 0) return {};
  const std::optional<std::string> bytes = trap.caller.ReadBytes(
      destination.address,
      std::min(destination.address_size, sizeof(sockaddr_storage)));
  if (!bytes) return Verdict::Unreadable(trap.caller, kNetworkExfil);
  const std::string_view call = trap.call.name;
  const sa_family_t family = As<sockaddr>(*bytes).sa_family;
  if (family == AF_UNIX) {
    const auto peer = As<sockaddr_un>(*bytes);
    const std::string path(peer.sun_path,
                           strnlen(peer.sun_path, sizeof peer.sun_path));
    // An abstract name belongs to the sandbox's own network.
    return path.empty() ? Verdict() : files.JudgeSocket(trap, path);
  }
  if (call == "bind") return {};
  if (family == AF_INET6) {
    return JudgeInternet(trap, DescribeV6(As<sockaddr_in6>(*bytes), resolver),
                         destination.data);
  }
  // UDP sends to an address with no family as if it were IPv4.
  if (family == AF_INET || (family == AF_UNSPEC && call != "connect")) {
    const auto peer = As<sockaddr_in>(*bytes);
    return JudgeInternet(trap,
                         DescribeV4(peer.sin_addr, peer.sin_port, resolver),
                         destination.data);
  }
  return {};
}

Verdict JudgeMessages(const Trap& trap, uint32_t count, const FileRules& files,
                      const Resolver& resolver) {
  for (uint32_t i = 0; i < std::min<uint32_t>(count, UIO_MAXIOV); ++i) {
    const auto message =
        trap.caller.Read<msghdr>(trap.arguments[1] + i * sizeof(mmsghdr));
    if (!message) return Verdict::Unreadable(trap.caller, kNetworkExfil);
    if (message->msg_name == nullptr) continue;
    const iovec data =
        trap.caller.Read<iovec>(reinterpret_cast<uint64_t>(message->msg_iov))
            .value_or(iovec{});
    Verdict verdict = JudgeDestination(
        trap,
        {reinterpret_cast<uint64_t>(message->msg_name), message->msg_namelen,
         reinterpret_cast<uint64_t>(data.iov_base)},
        files, resolver);
    if (verdict.answer) return verdict;
  }
  return {};
}

// Its arguments are all in registers, so they cannot change after this check.
Verdict JudgeNewSocket(const Trap& trap) {
  const int family = trap.IntAt(0);
  const int type = trap.IntAt(1) & ~(SOCK_CLOEXEC | SOCK_NONBLOCK);
  const bool internet = family == AF_INET || family == AF_INET6;
  if (family == AF_VSOCK) {
    return Verdict::Refuse(
        EPERM, {kNetworkExfil, "open", "a socket to the hypervisor"});
  }
  if (family == AF_PACKET ||
      (internet && (type == SOCK_RAW || type == SOCK_PACKET))) {
    return Verdict::Refuse(EPERM, {kNetworkExfil, "open", "a raw socket"});
  }
  return internet || family == AF_UNIX || family == AF_NETLINK
             ? Verdict()
             : Verdict::Fail(EAFNOSUPPORT);
}

}  // namespace

Verdict JudgeNetwork(const Trap& trap, const FileRules& files,
                     const Resolver& resolver) {
  const std::string_view call = trap.call.name;
  const auto& arguments = trap.arguments;
  if (call == "socket") return JudgeNewSocket(trap);
  if (call == "sendmsg") return JudgeMessages(trap, 1, files, resolver);
  if (call == "sendmmsg") {
    return JudgeMessages(trap, trap.IntAt(2), files, resolver);
  }
  return JudgeDestination(
      trap,
      call == "sendto"
          ? Destination{arguments[4], static_cast<uint32_t>(arguments[5]),
                        arguments[1]}
          : Destination{arguments[1], static_cast<uint32_t>(arguments[2])},
      files, resolver);
}

}  // namespace agentvault::warden
