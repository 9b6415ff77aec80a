#ifndef SERVICES_EXECUTOR_POLICY_ADDRESSES_H_
#define SERVICES_EXECUTOR_POLICY_ADDRESSES_H_

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace agentvault::executor {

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
  std::string ToString() const;

  std::array<uint8_t, 16> bytes = {};
};

bool IsAddressRange(const std::string& range);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_POLICY_ADDRESSES_H_
