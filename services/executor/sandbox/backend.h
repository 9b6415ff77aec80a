#ifndef SERVICES_EXECUTOR_SANDBOX_BACKEND_H_
#define SERVICES_EXECUTOR_SANDBOX_BACKEND_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/record.pb.h"
#include "lib/base/files.h"
#include "lib/config/settings.h"
#include "services/executor/sandbox/environment_volumes.h"
#include "services/executor/warden/warden.pb.h"

namespace agentvault::executor {

struct SandboxSpec {
  std::string image;
  std::string image_digest;
  v1::Limits limits;
  warden::Setup setup;
  // The volumes for /env and /agent, if any.
  std::string environment = {};
  std::string agent = {};
};

// One of those two. It is read-only unless the setup builds it.
struct InstalledVolume {
  std::string volume;
  const char* path;
  bool is_writable;
};
std::vector<InstalledVolume> InstalledVolumesOf(const SandboxSpec& spec);

// A started sandbox, whose PID 1 is the warden. Destroying it kills all that is
// in it and removes it, which can take a while.
class Sandbox {
 public:
  virtual ~Sandbox() = default;

  // A stream socket to the warden.
  virtual int socket() const = 0;

  // Takes bytes read from the socket, and returns those that the warden wrote.
  virtual std::string Unwrap(std::string bytes) = 0;

  // What the warden or its launcher wrote to standard error.
  virtual std::string ErrorOutput() = 0;
};

struct HostFacts {
  // Of "memory", "swap", "cpu" and "pids".
  std::vector<std::string> unenforced;
  // On the disk that holds the workspaces. It may not be visible from here.
  Path storage;
  uint64_t cores = 1;
};

// A way to make sandboxes. An outage is Unavailable; what the operator must
// repair is FailedPrecondition. Thread-safe once it has connected.
class Backend : public EnvironmentVolumes {
 public:
  virtual std::string name() const = 0;

  // Also removes what this executor left behind when it last ran, but for
  // environments, and nothing of anyone else's. Call it until it succeeds, and
  // no more.
  virtual absl::StatusOr<HostFacts> Connect() = 0;

  // The image's hash as it is now.
  virtual absl::StatusOr<std::string> ImageDigest(const std::string& image) = 0;

  // A workspace holds /repo and the home directory. It is made on first use.
  // OutOfRange if the environment is gone.
  virtual absl::StatusOr<std::unique_ptr<Sandbox>> Start(
      const SandboxSpec& spec, const std::string& workspace) = 0;
  virtual absl::Status RemoveWorkspace(const std::string& workspace) = 0;
};

// `instance` marks all that this executor makes.
std::unique_ptr<Backend> NewDockerBackend(const Path& socket,
                                          const std::string& instance);
std::unique_ptr<Backend> NewBubblewrapBackend(const Settings& settings,
                                              const std::string& instance);

// The one that the settings name or else, for good, the one that suits this
// host on the first start.
absl::StatusOr<std::unique_ptr<Backend>> ChooseBackend(
    const Settings& settings);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_SANDBOX_BACKEND_H_
