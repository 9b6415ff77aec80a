// Checkpoints as files, in Settings::CheckpointDirectory() and elsewhere.

#ifndef LIB_TLOG_KNOWN_CHECKPOINTS_H_
#define LIB_TLOG_KNOWN_CHECKPOINTS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/record.pb.h"
#include "lib/base/files.h"
#include "lib/tlog/signed_note.h"

namespace agentvault {

// Takes the file as `agent-vault checkpoint` printed it, with or without
// `--json`, even after an editor has saved it. Errors name the file.
absl::StatusOr<CheckpointNote> ReadCheckpointFile(const Path& file);

// Those of one log, smallest first.
absl::StatusOr<std::vector<CheckpointNote>> ReadKnownCheckpoints(
    const Path& directory, const std::string& origin);

// Adds one that is never replaced.
absl::Status KeepCheckpoint(const Path& directory, const CheckpointNote& note);

// That the log lost all from `start` up to this checkpoint.
v1::Loss LossUpTo(const Checkpoint& known, uint64_t start);

// "START-END", as an auditor accepts it.
std::string LostRange(const v1::Loss& loss);

}  // namespace agentvault

#endif  // LIB_TLOG_KNOWN_CHECKPOINTS_H_
