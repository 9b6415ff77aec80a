#ifndef SERVICES_EXECUTOR_POLICY_REQUEST_H_
#define SERVICES_EXECUTOR_POLICY_REQUEST_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/base/files.h"

namespace agentvault::executor {

using Headers = std::vector<std::pair<std::string, std::string>>;

// Where a request is aimed.
struct Origin {
  // Takes "HOST" or "HOST:PORT". The host comes back in lower case, with no
  // final dot.
  static absl::StatusOr<Origin> Parse(absl::string_view authority, bool tls);

  bool operator==(const Origin&) const = default;
  // With the port only if it is not the scheme's own.
  std::string Url() const;

  std::string host;  // An IPv6 address keeps its brackets.
  uint32_t port = 0;
  bool tls = false;
};

// A step's request. It is never forwarded as it came, but written again from
// these parts, so the upstream cannot read it another way.
struct ProxyRequest {
  // "" if there is none. `name` is in lower case, as all in `headers` are.
  std::string Header(const std::string& name) const;
  // Without the query.
  std::string Path() const { return target.substr(0, target.find('?')); }
  // The headers, each on a line.
  std::string HeaderLines() const;

  std::string method;
  std::string target;
  Headers headers;
  std::string body;
  bool keep_alive = false;
  // Set by whoever has checked it.
  Origin origin;
};

// InvalidArgument unless every server would take this path for what it seems to
// be.
absl::Status CheckTarget(const std::string& target);

// True for a header that concerns one connection, and so is not passed on.
bool IsHopByHop(absl::string_view lower_case_name);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_POLICY_REQUEST_H_
