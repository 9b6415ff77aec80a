#ifndef CLI_REPO_SURVEY_H_
#define CLI_REPO_SURVEY_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/checks.pb.h"
#include "lib/net/addresses.h"
#include "lib/net/http_client.h"

namespace agentvault::cli {

// Tests replace these.
struct Network {
  std::function<absl::StatusOr<HttpResponse>(const HttpRequest&)> fetch = Fetch;
  std::function<std::vector<IpAddress>(const std::string& host)> resolve =
      ResolveHost;
};

// Reads a few of the source's pages, with no credential, and adds the places
// where it keeps its files and the private addresses of its hosts. A source
// cannot lead to an address that is more private than its own.
//
// Returns what a person should know, such as that it did not answer.
// InvalidArgument if its host has an address that no source may have.
absl::StatusOr<std::vector<std::string>> Survey(v1::PackageSource& source,
                                                const Network& network = {});

}  // namespace agentvault::cli

#endif  // CLI_REPO_SURVEY_H_
