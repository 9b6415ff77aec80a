#ifndef SERVICES_EXECUTOR_WARDEN_RESOLVER_H_
#define SERVICES_EXECUTOR_WARDEN_RESOLVER_H_

#include <netinet/in.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/unique_fd.h"
#include "services/executor/warden/verdict.h"

namespace agentvault::warden {

struct Question {
  // Nothing unless `packet` is a DNS query.
  static std::optional<Question> Parse(std::string_view packet);

  // True for the sandbox's own names and addresses.
  bool IsLocal() const;

  std::string name;  // In lower case.
  uint16_t type = 0;
  size_t end = 0;  // Its end in the packet.
};

// Answers the step's DNS queries, none of which leaves the sandbox. A name gets
// a placeholder address from 198.18.0.0/15, which has no route, so that the
// connection that follows can be recorded with both its name and its port.
class Resolver {
 public:
  Resolver();

  int fd() const { return socket_.get(); }

  // A new socket that is connected to the resolver. It cannot listen on port 53
  // without privileges, so this takes the place of the step's own.
  UniqueFd NewClient(bool nonblocking) const;

  // Answers one query, and returns it as an attempt if it is one.
  std::optional<Refusal> Serve();

  // "" unless it is a placeholder.
  std::string NameOf(in_addr address) const;

 private:
  std::optional<uint32_t> AddressFor(const Question& question);

  UniqueFd socket_;
  sockaddr_in address_ = {};
  std::vector<std::string> names_;
};

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_RESOLVER_H_
