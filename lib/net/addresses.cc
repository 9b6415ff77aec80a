#include "lib/net/addresses.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace agentvault {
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

// With the blocks for documentation and benchmarks, which networks borrow.
constexpr std::array kPrivate = {
    "10.0.0.0/8",    "100.64.0.0/10",   "127.0.0.0/8",
    "172.16.0.0/12", "192.0.2.0/24",    "192.168.0.0/16",
    "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24",
    "::1",           "2001:db8::/32",   "fc00::/7"};
// The metadata services that lie within those blocks.
constexpr std::array kMetadata = {"100.100.100.200", "fd00:ec2::/32",
                                  "fd20:ce::254", "fd00:c1::a9fe:a9fe"};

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

bool IpAddress::IsPrivate() const {
  const auto is_in = [this](const char* range) { return IsIn(range); };
  return std::ranges::any_of(kPrivate, is_in) &&
         std::ranges::none_of(kMetadata, is_in);
}

std::string IpAddress::ToString() const {
  std::array<char, INET6_ADDRSTRLEN> text = {};
  return IsIn("0.0.0.0/0")
             ? inet_ntop(AF_INET, &bytes[12], text.data(), text.size())
             : inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

std::vector<IpAddress> ResolveHost(const std::string& host) {
  // As libcurl takes such names, with no lookup.
  if (host == "localhost" || host.ends_with(".localhost")) {
    return {Mapped({htonl(INADDR_LOOPBACK)}),
            std::bit_cast<IpAddress>(in6addr_loopback)};
  }
  const std::string name =
      host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
  addrinfo hints = {};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(name.c_str(), nullptr, &hints, &found) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found,
                                                             freeaddrinfo);
  std::vector<IpAddress> addresses;
  for (; found != nullptr; found = found->ai_next) {
    if (const auto address = IpAddress::From(*found->ai_addr))
      addresses.push_back(*address);
  }
  return addresses;
}

bool IsAddressRange(const std::string& range) {
  return ParseRange(range).has_value();
}

bool IsPrivateRange(const std::string& range) {
  const auto parsed = ParseRange(range);
  return parsed && parsed->first.IsPrivate() &&
         std::ranges::any_of(kPrivate, [&parsed](const char* block) {
           const auto whole = ParseRange(block);
           return whole && parsed->first.IsIn(block) &&
                  parsed->second >= whole->second;
         });
}

}  // namespace agentvault
