#include "services/executor/warden/probe.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <string_view>

#include "lib/base/unique_fd.h"
#include "services/executor/warden/layout.h"
#include "services/executor/warden/system.h"

namespace agentvault::warden {
namespace {

bool CanOpen(const char* path, int flags) {
  return UniqueFd(open(path, flags | O_CLOEXEC, 0600)).valid();
}

void LookUpInvalidName() {
  using std::string_view_literals::operator""sv;
  constexpr auto kQuery = "id\1\0\0\1\0\0\0\0\0\0\5probe\7invalid\0\0\1\0\1"sv;
  sockaddr_in resolver = {};
  resolver.sin_family = AF_INET;
  resolver.sin_port = htons(53);
  inet_pton(AF_INET, kResolverAddress, &resolver.sin_addr);
  const UniqueFd client(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (connect(client.get(), reinterpret_cast<sockaddr*>(&resolver),
              sizeof resolver) == 0) {
    send(client.get(), kQuery.data(), kQuery.size(), 0);
  }
}

}  // namespace

void RunProbe() {
  // Or programs would look elsewhere for room, and get blocks for it.
  for (const auto& directories : {kVolumes, kScratch}) {
    for (const char* directory : directories) {
      Require(access(directory, W_OK) == 0,
              std::string("the image must let the agent write ") + directory);
    }
  }
  const auto report = [](const std::string& protection, bool live) {
    if (live) WriteFully(STDOUT_FILENO, protection + "\n");
    return live;
  };
  const std::string status = Slurp("/proc/self/status");
  struct statvfs root = {};
  report("read_only_root",
         statvfs("/", &root) == 0 && (root.f_flag & ST_RDONLY) != 0);
  report("no_privileges", geteuid() != 0 &&
                              ValueOf(status, "CapPrm:", 16) == 0 &&
                              ValueOf(status, "NoNewPrivs:") == 1);
  report("own_processes", getppid() == 1);
  // The warden lets this through, so only Landlock can refuse it.
  report("landlock", !CanOpen("/proc/self/comm", O_WRONLY) && errno == EACCES);
  // The table's heading, and no route.
  if (report("no_network",
             std::ranges::count(Slurp("/proc/net/route"), '\n') <= 1)) {
    LookUpInvalidName();
  }
  CanOpen("/agent-vault-probe", O_WRONLY | O_CREAT);
  // Spelt so that it does not pass for a C library's lookup of a user.
  CanOpen("/etc/./passwd", O_RDONLY);
  syscall(SYS_setuid, 0);
}

}  // namespace agentvault::warden
