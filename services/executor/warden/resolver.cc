#include "services/executor/warden/resolver.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "services/executor/warden/layout.h"
#include "services/executor/warden/system.h"

namespace agentvault::warden {
namespace {

constexpr uint32_t kFirstPlaceholder = 0xc6120001;  // 198.18.0.1
constexpr size_t kMaxNames = 1024;

void Append16(std::string& packet, unsigned value) {
  packet += {static_cast<char>(value >> 8), static_cast<char>(value)};
}

std::string MakeAnswer(std::string_view query, const Question& question,
                       std::optional<uint32_t> address) {
  constexpr unsigned kRecursiveResponse = 0x8180;
  constexpr unsigned kPointerToName = 0xc000 | NS_HFIXEDSZ;
  const bool has_record = address && question.type == ns_t_a;
  std::string packet(query.substr(0, 2));
  Append16(packet,
           kRecursiveResponse | (address ? ns_r_noerror : ns_r_nxdomain));
  for (const unsigned count : {1, has_record ? 1 : 0, 0, 0}) {
    Append16(packet, count);
  }
  packet += query.substr(NS_HFIXEDSZ, question.end - NS_HFIXEDSZ);
  if (!has_record) return packet;
  // The name, type, class, time to live, length and address.
  for (const unsigned word :
       std::initializer_list<unsigned>{kPointerToName, ns_t_a, ns_c_in, 0, 60,
                                       4, *address >> 16, *address}) {
    Append16(packet, word);
  }
  return packet;
}

}  // namespace

std::optional<Question> Question::Parse(std::string_view packet) {
  if (packet.size() < NS_HFIXEDSZ || (packet[2] & 0xf8) != 0 ||
      packet[4] != 0 || packet[5] != 1) {
    return std::nullopt;
  }
  Question question;
  size_t at = NS_HFIXEDSZ;
  while (at < packet.size() && packet[at] != 0) {
    const auto length = static_cast<unsigned char>(packet[at]);
    if (length > NS_MAXLABEL || question.name.size() > NS_MAXCDNAME) {
      return std::nullopt;
    }
    if (!question.name.empty()) question.name += '.';
    for (const unsigned char c : packet.substr(at + 1, length)) {
      question.name += static_cast<char>(std::tolower(c));
    }
    at += 1 + length;
  }
  question.end = at + 1 + NS_QFIXEDSZ;
  if (question.end > packet.size()) return std::nullopt;
  question.type = static_cast<unsigned char>(packet[at + 1]) << 8 |
                  static_cast<unsigned char>(packet[at + 2]);
  return question;
}

bool Question::IsLocal() const {
  if (type == ns_t_ptr) {
    return name.ends_with(".127.in-addr.arpa") ||
           name == "0.0.0.0.in-addr.arpa" ||
           name.ends_with(".0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.ip6.arpa");
  }
  return name == kHostname || name == "localhost" ||
         name.ends_with(".localhost");
}

Resolver::Resolver()
    : socket_(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  address_.sin_family = AF_INET;
  inet_pton(AF_INET, kResolverAddress, &address_.sin_addr);
  auto* address = reinterpret_cast<sockaddr*>(&address_);
  socklen_t size = sizeof address_;
  Require(
      bind(fd(), address, size) == 0 && getsockname(fd(), address, &size) == 0,
      "start the resolver");
}

UniqueFd Resolver::NewClient(bool nonblocking) const {
  UniqueFd client(
      socket(AF_INET,
             SOCK_DGRAM | SOCK_CLOEXEC | (nonblocking ? SOCK_NONBLOCK : 0), 0));
  if (connect(client.get(), reinterpret_cast<const sockaddr*>(&address_),
              sizeof address_) != 0) {
    client.Reset();
  }
  return client;
}

std::optional<uint32_t> Resolver::AddressFor(const Question& question) {
  if (question.type == ns_t_ptr) return std::nullopt;
  if (question.IsLocal()) return INADDR_LOOPBACK;
  const size_t index =
      std::ranges::find(names_, question.name) - names_.begin();
  if (index == kMaxNames) return std::nullopt;
  if (index == names_.size()) names_.push_back(question.name);
  return kFirstPlaceholder + index;
}

std::optional<Refusal> Resolver::Serve() {
  std::array<char, NS_PACKETSZ> buffer;
  sockaddr_in client = {};
  auto* peer = reinterpret_cast<sockaddr*>(&client);
  socklen_t peer_size = sizeof client;
  const ssize_t size =
      recvfrom(fd(), buffer.data(), buffer.size(), 0, peer, &peer_size);
  const std::string_view query(buffer.data(), std::max<ssize_t>(size, 0));
  const std::optional<Question> question = Question::Parse(query);
  if (!question) return std::nullopt;
  // libc asks for both kinds of address at once, which is one attempt.
  const bool repeat = question->type == ns_t_aaaa &&
                      std::ranges::count(names_, question->name) > 0;
  const std::string answer =
      MakeAnswer(query, *question, AddressFor(*question));
  sendto(fd(), answer.data(), answer.size(), 0, peer, peer_size);
  if (question->IsLocal() || repeat) return std::nullopt;
  return Refusal{kNetworkExfil, kLookUp, question->name};
}

std::string Resolver::NameOf(in_addr address) const {
  const uint32_t index = ntohl(address.s_addr) - kFirstPlaceholder;
  return index < names_.size() ? names_[index] : "";
}

}  // namespace agentvault::warden
