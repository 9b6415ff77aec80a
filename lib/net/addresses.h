#ifndef LIB_NET_ADDRESSES_H_
#define LIB_NET_ADDRESSES_H_

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace agentvault {

// An IPv4 or IPv6 address. IPv4 is held in its IPv6-mapped form, so that
// neither spelling hides it.
struct IpAddress {
  static std::optional<IpAddress> Parse(const std::string& text);
  static std::optional<IpAddress> From(const sockaddr& address);

  // `range` is an address, or one with a prefix length, such as "10.0.0.0/8".
  bool IsIn(const std::string& range) const;
  // False for loopback, private, link-local, metadata, multicast and reserved
  // addresses, and for those that tunnel to IPv4.
  bool IsPublic() const;
  // True for an address that a server on an operator's own network may have:
  // loopback or private, but not link-local, nor a cloud's metadata service.
  bool IsPrivate() const;
  bool IsLoopback() const { return IsIn("127.0.0.0/8") || IsIn("::1"); }
  std::string ToString() const;

  std::array<uint8_t, 16> bytes = {};
};

// Empty if it has none. An IPv6 address may have brackets.
std::vector<IpAddress> ResolveHost(const std::string& host);

bool IsAddressRange(const std::string& range);
// True if it begins with a private address, and lies within one private block.
bool IsPrivateRange(const std::string& range);

}  // namespace agentvault

#endif  // LIB_NET_ADDRESSES_H_
