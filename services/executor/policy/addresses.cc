#include "services/executor/policy/addresses.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace agentvault::executor {
namespace {

constexpr int kBits = 128;
constexpr int kMappedPrefixBits = 96;

constexpr std::array kNotPublic = {
    "0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16",
    "172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24",
    "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24",
    "224.0.0.0/3",
    // Azure's platform services, which are on an address that looks public.
    "168.63.129.16",
    // Teredo and other protocols, documentation, and 6to4.
    "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20"};

IpAddress Mapped(const in_addr& address) {
  IpAddress mapped;
  mapped.bytes[10] = mapped.bytes[11] = 0xff;
  std::memcpy(&mapped.bytes[12], &address, sizeof address);
  return mapped;
}

std::optional<std::pair<IpAddress, int>> ParseRange(const std::string& range) {
  const std::vector<std::string> parts =
      absl::StrSplit(range, absl::MaxSplits('/', 1));
  const std::optional<IpAddress> base = IpAddress::Parse(parts[0]);
  const int skipped = absl::StrContains(parts[0], ':') ? 0 : kMappedPrefixBits;
  int length = kBits - skipped;
  if (!base || (parts.size() == 2 && !absl::SimpleAtoi(parts[1], &length)) ||
      length < 0 || length > kBits - skipped) {
    return std::nullopt;
  }
  return std::pair(*base, skipped + length);
}

}  // namespace

std::optional<IpAddress> IpAddress::Parse(const std::string& text) {
  if (in_addr v4; inet_pton(AF_INET, text.c_str(), &v4) == 1) return Mapped(v4);
  if (IpAddress v6; inet_pton(AF_INET6, text.c_str(), v6.bytes.data()) == 1) {
    return v6;
  }
  return std::nullopt;
}

std::optional<IpAddress> IpAddress::From(const sockaddr& address) {
  if (address.sa_family == AF_INET) {
    return Mapped(reinterpret_cast<const sockaddr_in&>(address).sin_addr);
  }
  if (address.sa_family != AF_INET6) return std::nullopt;
  return std::bit_cast<IpAddress>(
      reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
}

bool IpAddress::IsIn(const std::string& range) const {
  const auto parsed = ParseRange(range);
  if (!parsed) return false;
  for (int bit = 0; bit < parsed->second; ++bit) {
    if (((bytes.at(bit / 8) ^ parsed->first.bytes.at(bit / 8)) &
         (0x80 >> bit % 8)) != 0) {
      return false;
    }
  }
  return true;
}

bool IpAddress::IsPublic() const {
  return (IsIn("0.0.0.0/0") || IsIn("2000::/3")) &&
         std::ranges::none_of(
             kNotPublic, [this](const char* range) { return IsIn(range); });
}

std::string IpAddress::ToString() const {
  std::array<char, INET6_ADDRSTRLEN> text = {};
  return IsIn("0.0.0.0/0")
             ? inet_ntop(AF_INET, &bytes[12], text.data(), text.size())
             : inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

bool IsAddressRange(const std::string& range) {
  return ParseRange(range).has_value();
}

}  // namespace agentvault::executor
