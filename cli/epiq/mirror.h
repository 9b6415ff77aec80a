#ifndef CLI_EPIQ_MIRROR_H_
#define CLI_EPIQ_MIRROR_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "cli/drop/sender.h"

namespace agentvault::cli {

struct Mirrored {
  uint64_t events = 0;
  uint64_t drafts = 0;
};

// Writes the drop's tasks, states and results to the Epiq board of that
// repository, and saves each new ticket of its Todo lane as a draft. Nothing on
// a board ever starts or approves anything.
absl::StatusOr<Mirrored> MirrorToEpiq(const Sender& sender,
                                      const std::string& repo);

}  // namespace agentvault::cli

#endif  // CLI_EPIQ_MIRROR_H_
