#ifndef SERVICES_EXECUTOR_POLICY_POLICY_H_
#define SERVICES_EXECUTOR_POLICY_POLICY_H_

#include <array>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/record.pb.h"
#include "lib/base/files.h"
#include "services/executor/policy/policy.pb.h"
#include "services/executor/policy/secrets.h"
#include "services/executor/warden/warden.pb.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace agentvault::executor {

inline constexpr const char* kShippedImage = "agent-vault-sandbox";

// What the self-test looks for.
inline constexpr auto kProtections = std::to_array<const char*>(
    {"no_network", "read_only_root", "no_privileges", "own_processes",
     "refusal_reports", "landlock", "resource_counters", "memory_limit",
     "cpu_limit", "pids_limit"});

struct Profile {
  std::string name;
  std::string image;
  v1::Limits limits;
  // The task has an environment or checks.
  bool builds = false;
  // On a small host, its memory and cores may shrink as far as these.
  uint64_t least_memory_mib = 0;
  uint64_t least_cpu_millis = 0;
};

// What the patterns make of a command.
struct Screening {
  std::vector<std::string> flags;
  // Set if one of them refuses it.
  std::string refused_by;
  v1::BlockClass block_class = v1::BLOCK_CLASS_UNSPECIFIED;
};

// The operator's policy file, checked. Thread-safe.
class Policy {
 public:
  // The shipped policy if the file does not exist. An error names the line.
  static absl::StatusOr<Policy> Load(const Path& path);
  static absl::StatusOr<Policy> Parse(std::string text,
                                      const std::string& name);

  const std::string& text() const { return text_; }
  const std::string& hash() const { return hash_; }
  const PolicyFile& file() const { return file_; }
  const Secrets& secrets() const { return secrets_; }
  std::set<std::string> images() const;

  // A `timeout_ms` of 0 means the profile's own. FailedPrecondition if it is
  // more than the profile allows. A task that `builds` has an environment or
  // checks, and gets the profile "build" where it would get "default".
  absl::StatusOr<Profile> ProfileFor(const std::string& chore,
                                     uint64_t timeout_ms = 0,
                                     const std::string& repo = "",
                                     bool builds = false) const;

  Screening Screen(const std::string& command) const;

  warden::Setup SetupFor(const Profile& profile) const;

 private:
  Policy() = default;
  absl::Status Complete(const PolicyFile& shipped);
  absl::Status CheckLists();
  absl::Status LoadEgress();

  std::string text_;
  std::string hash_;
  PolicyFile file_;
  // What the operator wrote under [profiles.build].
  PolicyFile::Profile own_build_;
  Secrets secrets_;
  std::vector<std::shared_ptr<const re2::RE2>> patterns_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_POLICY_POLICY_H_
