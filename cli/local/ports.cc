#include "cli/local/ports.h"

#include <netdb.h>
#include <sys/socket.h>

#include <memory>
#include <random>
#include <set>

#include "absl/strings/ascii.h"
#include "cli/local/run_state.h"
#include "lib/base/status.h"

namespace agentvault::cli {
namespace {

// Says whether `call`, which is bind or connect, works at the address.
bool Try(const Address& address, int (*call)(int, const sockaddr*, socklen_t)) {
  addrinfo hints = {};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(address.host.c_str(), absl::StrCat(address.port).c_str(),
                  &hints, &found) != 0) {
    return false;
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found,
                                                             freeaddrinfo);
  const UniqueFd probe(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  return call(probe.get(), found->ai_addr, found->ai_addrlen) == 0;
}

class PortPicker {
 public:
  explicit PortPicker(Environment& environment) : environment_(environment) {}

  absl::Status Require(const std::string& name, const Address& address) {
    if (!Claim(name, address)) {
      return Invalid(
          "cannot listen on ", address.ToString(),
          "; stop the program that uses that port, or ",
          name == "AGENT_VAULT_HTTP_ADDRESS" ? "use --port" : "change " + name);
    }
    return absl::OkStatus();
  }

  absl::Status Prefer(const std::string& name, int port) {
    // Below the kernel's own range, so that no outgoing connection takes the
    // port while its service restarts.
    std::uniform_int_distribution<int> any(20000, 32000);
    for (int tries = 0; tries < 1000; ++tries, port = any(random_)) {
      if (port > 0 && port <= 65535 && Claim(name, {.port = port})) {
        return absl::OkStatus();
      }
    }
    return Invalid("no port is free on 127.0.0.1");
  }

 private:
  bool Claim(const std::string& name, const Address& address) {
    if (!Try(address, bind) || !taken_.insert(address.ToString()).second) {
      return false;
    }
    environment_[name] = address.ToString();
    return true;
  }

  Environment& environment_;
  std::set<std::string> taken_;
  std::random_device random_;
};

}  // namespace

bool IsListening(const Address& address) { return Try(address, connect); }

absl::Status AssignPorts(std::optional<int> http_port,
                         Environment& environment) {
  ASSIGN_OR_RETURN(const Settings settings, Settings::From(environment));
  const Settings defaults;
  Address http = settings.http;
  http.port = http_port.value_or(http.port);
  PortPicker picker(environment);
  RETURN_IF_ERROR(http.port == 0
                      ? picker.Prefer("AGENT_VAULT_HTTP_ADDRESS", 0)
                      : picker.Require("AGENT_VAULT_HTTP_ADDRESS", http));
  const auto assign = [&](const std::string& name, const Address& address) {
    if (http.port == 0) return picker.Prefer(name, 0);
    if (!environment[name].empty()) return picker.Require(name, address);
    return picker.Prefer(name, http.port + address.port - defaults.http.port);
  };
  for (const char* service : kServices) {
    const std::string prefix = "AGENT_VAULT_" + absl::AsciiStrToUpper(service);
    const ServiceAddresses& addresses = settings.AddressesOf(service);
    RETURN_IF_ERROR(assign(prefix + "_ADDRESS", addresses.grpc));
    RETURN_IF_ERROR(assign(prefix + "_METRICS_ADDRESS", addresses.metrics));
  }
  return absl::OkStatus();
}

}  // namespace agentvault::cli
