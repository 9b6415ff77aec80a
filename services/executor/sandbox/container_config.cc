#include "services/executor/sandbox/container_config.h"

#include <algorithm>

#include "lib/base/status.h"
#include "lib/base/text.h"
#include "services/executor/warden/layout.h"
#include "services/executor/warden/syscalls.h"

namespace agentvault::executor {
namespace {

// Docker's own profile would refuse `mount` and related calls before the warden
// could see them. This one allows only what the warden's filter allows or
// judges.
std::string SeccompProfile() {
  std::vector<std::string> names = warden::OrdinaryCalls();
  for (const warden::WatchedCall& call : warden::WatchedCalls()) {
    names.emplace_back(call.name);
  }
  Json profile = {{"defaultAction", "SCMP_ACT_ERRNO"},
                  {"defaultErrnoRet", ENOSYS}};
  profile["syscalls"] =
      Json::array({{{"names", names}, {"action", "SCMP_ACT_ALLOW"}}});
  // Listed so that a 32-bit call reaches the warden, rather than killing
  // quietly.
  profile["archMap"] = Json::array(
      {{{"architecture", "SCMP_ARCH_X86_64"},
        {"subArchitectures", Json::array({"SCMP_ARCH_X86", "SCMP_ARCH_X32"})}},
       {{"architecture", "SCMP_ARCH_AARCH64"},
        {"subArchitectures", Json::array({"SCMP_ARCH_ARM"})}}});
  return DumpJson(profile);
}

Json Mounts(const SandboxSpec& spec, const std::string& workspace,
            const Json& labels) {
  Json mounts = Json::array();
  const std::vector<std::string> volumes = VolumesOf(workspace);
  for (size_t i = 0; i < volumes.size(); ++i) {
    mounts.push_back({{"Type", "volume"},
                      {"Source", volumes[i]},
                      {"Target", warden::kVolumes.at(i)},
                      {"VolumeOptions", {{"Labels", labels}}}});
  }
  for (const InstalledVolume& installed : InstalledVolumesOf(spec)) {
    mounts.push_back({{"Type", "volume"},
                      {"Source", kEnvironmentPrefix + installed.volume},
                      {"Target", installed.path},
                      {"VolumeOptions", {{"Labels", labels}}}});
    // The engine's answer leaves out a member that is false.
    if (!installed.is_writable) mounts.back()["ReadOnly"] = true;
  }
  return mounts;
}

// Empty if `actual` has all that `wanted` does; else the path to a difference.
std::string FindDifference(const Json& wanted, const Json& actual,
                           const std::string& path) {
  if (!wanted.is_structured()) return wanted == actual ? "" : path;
  if (wanted.type() != actual.type() ||
      (wanted.is_array() && wanted.size() != actual.size())) {
    return path;
  }
  size_t index = 0;
  for (const auto& member : wanted.items()) {
    const std::string difference =
        FindDifference(member.value(),
                       wanted.is_array() ? actual[index++]
                                         : Member(actual, member.key().c_str()),
                       absl::StrCat(path, ".", member.key()));
    if (!difference.empty()) return difference;
  }
  return "";
}

}  // namespace

std::vector<std::string> VolumesOf(const std::string& workspace) {
  return {"agent-vault-" + workspace + "-repo",
          "agent-vault-" + workspace + "-home"};
}

Json ContainerConfig(const SandboxSpec& spec, const std::string& workspace,
                     const std::string& instance, const HostFacts& host) {
  static const std::string kSeccomp = "seccomp=" + SeccompProfile();
  const v1::Limits& limits = spec.limits;
  const Json labels = {{kInstanceLabel, instance}};
  Json host_config = {
      {"NetworkMode", "none"},
      {"ReadonlyRootfs", true},
      {"Privileged", false},
      {"CapDrop", Json::array({"ALL"})},
      {"SecurityOpt", Json::array({"no-new-privileges", kSeccomp})},
      {"AutoRemove", true},
      {"Init", false},
      {"IpcMode", "private"},
      {"ShmSize", warden::kShmMib << 20},
      {"LogConfig", {{"Type", "none"}}},
      {"Dns", Json::array({warden::kResolverAddress})},
      {"DnsSearch", Json::array({"."})},
      {"ExtraHosts",
       Json::array({absl::StrCat(warden::kHostname, ":127.0.0.1")})},
      {"Tmpfs",
       {{"/tmp", absl::StrCat("exec,mode=1777,size=", limits.tmp_mib(), "m")},
        {warden::kInput, absl::StrCat("mode=755,uid=", warden::kAgentId,
                                      ",size=", warden::kInputMib, "m")}}},
      {"Mounts", Mounts(spec, workspace, labels)}};
  // Docker turns IPv6 off even on loopback, and still has localhost name ::1.
  if (Exists("/proc/sys/net/ipv6")) {
    host_config["Sysctls"] = {{"net.ipv6.conf.lo.disable_ipv6", "0"}};
  }
  const auto enforces = [&host](const char* limit) {
    return std::ranges::count(host.unenforced, limit) == 0;
  };
  if (enforces("memory")) host_config["Memory"] = limits.memory_mib() << 20;
  if (enforces("swap")) host_config["MemorySwap"] = limits.memory_mib() << 20;
  if (enforces("cpu"))
    host_config["NanoCpus"] = limits.cpu_millis() * 1'000'000;
  if (enforces("pids")) host_config["PidsLimit"] = limits.pids();
  return {{"Image", spec.image_digest},
          {"User", "agent"},
          {"Entrypoint", Json::array({warden::kWardenPath})},
          {"Env", warden::kEnvironment},
          {"WorkingDir", warden::kRepo},
          {"Hostname", warden::kHostname},
          {"Labels", labels},
          {"Healthcheck", {{"Test", Json::array({"NONE"})}}},
          {"Tty", false},
          {"AttachStdin", true},
          {"OpenStdin", true},
          // So that the warden sees the end of its input if the executor dies.
          {"StdinOnce", true},
          {"HostConfig", host_config}};
}

absl::Status CheckContainerConfig(const Json& config, const Json& inspected) {
  Json wanted = config;
  wanted.erase("Env");  // The image adds its own.
  Json actual = Member(inspected, "Config");
  if (!actual.is_object()) actual = Json::object();
  const Json& host_config = actual["HostConfig"] =
      Member(inspected, "HostConfig");
  std::string difference = FindDifference(wanted, actual, "");
  for (const char* opening : {"CapAdd", "Binds", "Devices", "VolumesFrom"}) {
    if (!Member(host_config, opening).empty()) {
      difference = absl::StrCat(".HostConfig.", opening);
    }
  }
  if (!TextOf(host_config, "PidMode").empty())
    difference = ".HostConfig.PidMode";
  if (!Member(actual, "Volumes").empty()) difference = ".Volumes";
  if (difference.empty()) return absl::OkStatus();
  return Precondition("Docker did not create the container as requested: ",
                      OneLine(difference.substr(1)), " differs");
}

}  // namespace agentvault::executor
