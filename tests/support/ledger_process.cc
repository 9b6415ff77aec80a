#include "tests/support/ledger_process.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <memory>

#include "absl/strings/ascii.h"
#include "lib/base/files.h"
#include "lib/base/status.h"
#include "lib/base/subprocess.h"
#include "lib/base/time.h"
#include "lib/base/unique_fd.h"
#include "lib/config/settings.h"
#include "lib/rpc/remote_ledger.h"
#include "tests/support/must.h"

namespace agentvault::testing {
namespace {

// Below the ports that the kernel gives to outgoing connections, so that none
// takes it in the meantime.
Address FreeAddress() {
  static uint16_t next = 20'000 + getpid() % 10'000;
  while (true) {
    const UniqueFd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in address = {.sin_family = AF_INET,
                                 .sin_port = htons(++next),
                                 .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (bind(probe.get(), reinterpret_cast<const sockaddr*>(&address),
             sizeof address) == 0) {
      return {.port = next};
    }
  }
}

bool IsListening(int port) {
  const UniqueFd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address = {.sin_family = AF_INET,
                               .sin_port = htons(port),
                               .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return connect(probe.get(), reinterpret_cast<const sockaddr*>(&address),
                 sizeof address) == 0;
}

}  // namespace

LedgerProcess::LedgerProcess(const Settings& settings)
    : token_(absl::StripAsciiWhitespace(
          Must(ReadFile(settings.LocalTokenFile())))),
      address_(FreeAddress()),
      process_(Must(Subprocess::Start(
          {.arguments = {ProgramDirectory() / "agent-vault-ledger"},
           .environment = {"AGENT_VAULT_HOME=" + settings.home.string(),
                           "AGENT_VAULT_LEDGER_ADDRESS=" + address_.ToString(),
                           "AGENT_VAULT_LEDGER_METRICS_ADDRESS=" +
                               FreeAddress().ToString()},
           .parent_death_signal = SIGKILL}))) {
  while (!IsListening(address_.port)) {
    if (const auto code = process_.Wait(Millis(1))) {
      Must(Unavailable("the ledger exited with ", *code));
    }
  }
  Must(Connect()->GetCheckpoint({}));
}

std::unique_ptr<RemoteLedger> LedgerProcess::Connect() const {
  return RemoteLedger::Connect(address_, [token = token_] { return token; });
}

void LedgerProcess::Stop(int signal) {
  process_.Signal(signal);
  if (!process_.Wait(std::chrono::minutes(1))) {
    Must(Unavailable("the ledger did not stop"));
  }
}

}  // namespace agentvault::testing
