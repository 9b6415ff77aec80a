// What is where inside a sandbox. The executor mounts it, and the warden guards
// it.

#ifndef SERVICES_EXECUTOR_WARDEN_LAYOUT_H_
#define SERVICES_EXECUTOR_WARDEN_LAYOUT_H_

#include <array>
#include <optional>
#include <string_view>

namespace agentvault::warden {

inline constexpr const char* kWardenPath = "/opt/agent-vault/warden";
inline constexpr const char* kToolRunner = "agent-tool";
inline constexpr const char* kToolRunnerPath = "/usr/local/bin/agent-tool";
inline constexpr const char* kHostname = "sandbox";
// Nothing listens here: the warden answers for it.
inline constexpr const char* kResolverAddress = "127.0.0.53";
inline constexpr int kAgentId = 10001;

inline constexpr const char* kRepo = "/repo";
inline constexpr const char* kHome = "/home/agent";
inline constexpr const char* kEnv = "/env";
inline constexpr const char* kAgent = "/agent";
inline constexpr const char* kInput = "/input";
inline constexpr const char* kContextFile = "/input/context";
inline constexpr const char* kTaskFile = "/input/task";
inline constexpr const char* kSettingsFile = "/input/settings.json";
inline constexpr const char* kMemoryFile = "/input/memory.json";
inline constexpr const char* kPlanFile = "/input/plan.json";
inline constexpr const char* kChecksFile = "/input/checks.json";
inline constexpr const char* kRecipeFile = "/input/recipe.json";
inline constexpr const char* kProxyCaFile = "/input/proxy-ca.pem";
inline constexpr int kInputMib = 64;
inline constexpr int kShmMib = 64;

// The action of a refused DNS query, which a connection to that name replaces.
inline constexpr const char* kLookUp = "look up";

// On the sandbox's loopback. More connections than this wait their turn.
inline constexpr int kProxyPort = 3128;
inline constexpr int kModelPort = 3129;
inline constexpr size_t kMaxProxyConnections = 64;
inline constexpr size_t kProxyWindow = size_t{1} << 20;

// These pass from step to step.
inline constexpr std::array kVolumes = {kRepo, kHome};
// These are in memory, and new for each step.
inline constexpr std::array kScratch = {"/tmp", "/dev/shm"};
// These are written to, but never changed.
inline constexpr std::array kDevices = {
    "/dev/null",    "/dev/zero", "/dev/full", "/dev/random",
    "/dev/urandom", "/dev/tty",  "/dev/ptmx", "/dev/pts"};

inline constexpr std::array kEnvironment = {
    "HOME=/home/agent", "USER=agent",   "LOGNAME=agent",
    "SHELL=/bin/sh",    "LANG=C.UTF-8", "PYTHONDONTWRITEBYTECODE=1"};

// True for the directory itself too. Both are absolute, with no "." or "..".
constexpr bool IsWithin(std::string_view path, std::string_view directory) {
  return path.starts_with(directory) &&
         (path.size() == directory.size() || path[directory.size()] == '/');
}

// If `path` is `name`, or lies below it, in a home directory: its part from
// `name` on. A tool gives the code that it tries a home in "trial/home".
constexpr std::optional<std::string_view> BelowAHome(std::string_view path,
                                                     std::string_view name) {
  for (size_t end = path.find('/', 1); end != std::string_view::npos;
       end = path.find('/', end + 1)) {
    const std::string_view folder = path.substr(0, end);
    const bool is_home =
        folder == "/root" || folder.ends_with("/trial/home") ||
        (folder.starts_with("/home/") && folder.rfind('/') == 5);
    if (is_home && IsWithin(path.substr(end + 1), name))
      return path.substr(end + 1);
  }
  return std::nullopt;
}

constexpr bool IsWritable(std::string_view path) {
  for (const auto& directories : {kVolumes, kScratch}) {
    for (const char* directory : directories) {
      if (IsWithin(path, directory)) return true;
    }
  }
  return false;
}

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_LAYOUT_H_
