#include <algorithm>
#include <thread>
#include <utility>

#include "absl/strings/strip.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/net/http_client.h"
#include "services/executor/sandbox/backend.h"
#include "services/executor/sandbox/container_config.h"
#include "services/executor/sandbox/docker_engine.h"

namespace agentvault::executor {
namespace {

// Returns once it is gone. A container that has exited is being removed
// already, and a volume is in use until then; both answer 409.
absl::Status Remove(const DockerEngine& engine, const std::string& path) {
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(30);
  while (true) {
    absl::Status status = engine.Call("DELETE", path).status();
    if (absl::IsNotFound(status)) return absl::OkStatus();
    if (!absl::IsAborted(status) || Clock::now() > deadline) return status;
    std::this_thread::sleep_for(Millis(25));
  }
}

absl::Status RemoveContainer(const DockerEngine& engine,
                             const std::string& id) {
  return Remove(engine, "/containers/" + id + "?force=1&v=1");
}

class Container : public Sandbox {
 public:
  Container(const DockerEngine& engine, std::string id)
      : engine_(engine), id_(std::move(id)) {}

  ~Container() override {
    stream_.Reset();
    if (const absl::Status removed = RemoveContainer(engine_, id_);
        !removed.ok()) {
      LogWarning("a container was not removed", {{"error", removed.message()}});
    }
  }

  absl::Status Start(const Json& config) {
    const std::string path = "/containers/" + id_;
    ASSIGN_OR_RETURN(const Json inspected, engine_.Call("GET", path + "/json"));
    RETURN_IF_ERROR(CheckContainerConfig(config, inspected));
    ASSIGN_OR_RETURN(stream_, engine_.Attach(id_));
    return engine_.Call("POST", path + "/start").status();
  }

  int socket() const override { return stream_.get(); }
  std::string Unwrap(std::string bytes) override {
    return splitter_.Add(bytes);
  }
  std::string ErrorOutput() override { return splitter_.errors(); }

 private:
  const DockerEngine& engine_;
  const std::string id_;
  UniqueFd stream_;
  StreamSplitter splitter_;
};

class DockerBackend : public Backend {
 public:
  DockerBackend(const Path& socket, std::string instance)
      : engine_(socket), instance_(std::move(instance)) {}

  std::string name() const override { return "docker"; }
  std::string instance() const override { return instance_; }

  absl::StatusOr<HostFacts> Connect() override {
    RETURN_IF_ERROR(engine_.Negotiate());
    ASSIGN_OR_RETURN(const Json info, engine_.Call("GET", "/info"));
    host_ = {.unenforced = {}, .storage = TextOf(info, "DockerRootDir")};
    for (const auto& [limit, ability] :
         {std::pair("memory", "MemoryLimit"), std::pair("swap", "SwapLimit"),
          std::pair("cpu", "CpuCfsQuota"), std::pair("pids", "PidsLimit")}) {
      if (Member(info, ability) != true) host_.unenforced.emplace_back(limit);
    }
    host_.cores = CountOf(info, "NCPU");
    RETURN_IF_ERROR(RemoveLeftovers());
    return host_;
  }

  absl::StatusOr<std::string> ImageDigest(const std::string& image) override {
    const absl::StatusOr<Json> found =
        engine_.Call("GET", "/images/" + image + "/json");
    if (absl::IsNotFound(found.status())) {
      return Precondition("Docker has no image '", image,
                          "'; run scripts/build or agent-vault-image");
    }
    RETURN_IF_ERROR(found.status());
    return TextOf(*found, "Id");
  }

  absl::StatusOr<std::unique_ptr<Sandbox>> Start(
      const SandboxSpec& spec, const std::string& workspace) override {
    // The engine refuses a limit of more cores than it has.
    SandboxSpec fitted = spec;
    fitted.limits.set_cpu_millis(
        std::min(spec.limits.cpu_millis(), host_.cores * 1000));
    const Json config = ContainerConfig(fitted, workspace, instance_, host_);
    ASSIGN_OR_RETURN(const Json created,
                     engine_.Call("POST", "/containers/create", config));
    auto container =
        std::make_unique<Container>(engine_, TextOf(created, "Id"));
    // Only now, since a volume that a container has cannot be pruned.
    for (const InstalledVolume& installed : InstalledVolumesOf(spec)) {
      absl::Status checked = CheckEnvironment(installed.volume);
      if (checked.ok()) continue;
      container.reset();
      if (absl::IsOutOfRange(checked))
        RemoveEnvironment(installed.volume).IgnoreError();
      return checked;
    }
    const absl::Status started = container->Start(config);
    // Someone removed it in between.
    if (absl::IsNotFound(started) || absl::IsAborted(started)) {
      return Unavailable(started.message());
    }
    RETURN_IF_ERROR(started);
    return container;
  }

  absl::Status RemoveWorkspace(const std::string& workspace) override {
    absl::Status status;
    for (const std::string& volume : VolumesOf(workspace)) {
      status.Update(Remove(engine_, "/volumes/" + volume));
    }
    return status;
  }

  absl::Status MakeEnvironment(const std::string& volume) override {
    return engine_
        .Call("POST", "/volumes/create",
              {{"Name", kEnvironmentPrefix + volume},
               {"Labels", {{kEnvironmentLabel, instance_}}}})
        .status();
  }

  absl::Status CheckEnvironment(const std::string& volume) override {
    const absl::StatusOr<Json> found = engine_.Call("GET", PathOf(volume));
    if (absl::IsNotFound(found.status())) return EnvironmentIsGone();
    RETURN_IF_ERROR(found.status());
    return TextOf(Member(*found, "Labels"), kEnvironmentLabel) == instance_
               ? absl::OkStatus()
               : EnvironmentIsGone();
  }

  absl::StatusOr<std::set<std::string>> ListEnvironments() override {
    ASSIGN_OR_RETURN(
        const Json listed,
        engine_.Call("GET", "/volumes?" + Ours(kEnvironmentLabel)));
    std::set<std::string> volumes;
    for (const Json& volume : Member(listed, "Volumes")) {
      volumes.emplace(
          absl::StripPrefix(TextOf(volume, "Name"), kEnvironmentPrefix));
    }
    return volumes;
  }

  absl::Status RemoveEnvironment(const std::string& volume) override {
    const absl::Status status = engine_.Call("DELETE", PathOf(volume)).status();
    return absl::IsNotFound(status) ? absl::OkStatus() : status;
  }

 private:
  static std::string PathOf(const std::string& environment) {
    return absl::StrCat("/volumes/", kEnvironmentPrefix, environment);
  }

  std::string Ours(const char* label) const {
    return "filters=" + UrlEscape(absl::StrCat(R"({"label":[")", label, "=",
                                               instance_, R"("]})"));
  }

  absl::Status RemoveLeftovers() {
    const std::string ours = Ours(kInstanceLabel);
    ASSIGN_OR_RETURN(const Json containers,
                     engine_.Call("GET", "/containers/json?all=1&" + ours));
    absl::Status status;
    for (const Json& container : containers) {
      status.Update(RemoveContainer(engine_, TextOf(container, "Id")));
    }
    ASSIGN_OR_RETURN(const Json volumes,
                     engine_.Call("GET", "/volumes?" + ours));
    for (const Json& volume : Member(volumes, "Volumes")) {
      status.Update(Remove(engine_, "/volumes/" + TextOf(volume, "Name")));
    }
    if (!status.ok()) {
      LogWarning(
          "some containers or volumes from an earlier run were not removed",
          {{"error", status.message()}});
    }
    return absl::OkStatus();
  }

  DockerEngine engine_;
  const std::string instance_;
  HostFacts host_;
};

}  // namespace

std::unique_ptr<Backend> NewDockerBackend(const Path& socket,
                                          const std::string& instance) {
  return std::make_unique<DockerBackend>(socket, instance);
}

}  // namespace agentvault::executor
