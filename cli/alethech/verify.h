#ifndef CLI_ALETHECH_VERIFY_H_
#define CLI_ALETHECH_VERIFY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/base/files.h"
#include "lib/base/json.h"

namespace agentvault::cli::alethech {

struct Report {
  Json ToJson() const;
  std::string ToText() const;

  uint64_t commits = 0;
  uint64_t evidence = 0;
  uint64_t artifacts = 0;
  std::vector<std::string> agents;
  // The first 100. Each starts with alethech's own code for it, if it has one.
  std::vector<std::string> errors;
  std::vector<std::string> caveats;
};

// Checks a store or an export package by alethech's own rules. Unless empty,
// `agent` is the one id that may have signed, or a file that holds it, and
// `checkpoint` is the file of an earlier alethech checkpoint.
absl::StatusOr<Report> VerifyStore(const Path& store, const std::string& agent,
                                   const Path& checkpoint);

}  // namespace agentvault::cli::alethech

#endif  // CLI_ALETHECH_VERIFY_H_
