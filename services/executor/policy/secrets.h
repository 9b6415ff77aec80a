#ifndef SERVICES_EXECUTOR_POLICY_SECRETS_H_
#define SERVICES_EXECUTOR_POLICY_SECRETS_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/base/masker.h"
#include "services/executor/policy/policy.pb.h"
#include "services/executor/policy/request.h"

namespace agentvault::executor {

// What a sandbox has in place of that secret.
std::string PlaceholderFor(const std::string& name);

// The values of the policy's secrets. Thread-safe.
class Secrets {
 public:
  // An error starts with the path of the setting at fault, and never holds a
  // value.
  static absl::StatusOr<Secrets> Load(const PolicyFile& policy);

  const Masker& masker() const { return masker_; }

  std::vector<std::string> NamesIn(
      const std::vector<std::string>& profiles) const;

  // Puts each secret in place of its placeholder, in `headers`, and returns
  // their names. PermissionDenied if the request has a placeholder anywhere
  // that its secret is not bound to, or a secret itself.
  absl::StatusOr<std::vector<std::string>> Insert(
      const ProxyRequest& request, const std::vector<std::string>& profiles,
      Headers& headers) const;

 private:
  std::vector<std::pair<PolicyFile::Secret, std::string>> secrets_;
  Masker masker_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_POLICY_SECRETS_H_
