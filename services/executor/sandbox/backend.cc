#include "services/executor/sandbox/backend.h"

#include <unistd.h>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/crypto/crypto.h"
#include "services/executor/warden/layout.h"

namespace agentvault::executor {
namespace {

// The file's content, which is `first` if the file is new.
absl::StatusOr<std::string> Remember(const Path& file,
                                     const std::string& first) {
  if (!Exists(file)) {
    RETURN_IF_ERROR(MakeDirectories(file.parent_path()));
    RETURN_IF_ERROR(WriteFile(file, first + "\n"));
  }
  ASSIGN_OR_RETURN(const std::string content, ReadFile(file));
  return std::string(absl::StripAsciiWhitespace(content));
}

}  // namespace

std::vector<InstalledVolume> InstalledVolumesOf(const SandboxSpec& spec) {
  std::vector<InstalledVolume> volumes;
  for (const auto& [volume, path] : {std::pair(spec.environment, warden::kEnv),
                                     std::pair(spec.agent, warden::kAgent)}) {
    if (!volume.empty())
      volumes.push_back({volume, path, spec.setup.builds() == path});
  }
  return volumes;
}

absl::StatusOr<std::unique_ptr<Backend>> ChooseBackend(
    const Settings& settings) {
  const Path state = settings.home / "executor";
  ASSIGN_OR_RETURN(
      const std::string seed,
      Remember(state / "instance", absl::BytesToHexString(RandomBytes(8))));
  // With the path, so that a copy of a home does not clean up after the
  // original.
  std::error_code ignored;
  const std::string instance = absl::BytesToHexString(
      Sha256({seed, std::filesystem::canonical(state, ignored).string()})
          .substr(0, 6));

  std::string name = settings.sandbox;
  if (name.empty()) {
    const bool has_docker = access(settings.docker_socket.c_str(), W_OK) == 0;
    ASSIGN_OR_RETURN(name, Remember(state / "backend",
                                    has_docker ? "docker" : "bubblewrap"));
  }
  LogInfo("chose a sandbox", {{"backend", name}, {"instance", instance}});
  if (name == "docker") {
    return NewDockerBackend(settings.docker_socket, instance);
  }
  if (name == "bubblewrap") return NewBubblewrapBackend(settings, instance);
  return Invalid((state / "backend").string(),
                 " must contain docker or bubblewrap");
}

}  // namespace agentvault::executor
