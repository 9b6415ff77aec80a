#include "cli/witness/witness.h"

#include "absl/time/clock.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/tlog/known_checkpoints.h"
#include "lib/tlog/merkle.h"

namespace agentvault::cli {

Witness::Reply Witness::AddCheckpoint(absl::string_view body) {
  const absl::StatusOr<WitnessRequest> request = WitnessRequest::Parse(body);
  if (!request.ok()) {
    return {400, absl::StrCat(request.status().message(), "\n")};
  }
  const absl::StatusOr<Reply> reply = CheckAndCosign(*request);
  if (reply.ok()) return *reply;
  LogError(reply.status().message());
  return {500, "the witness cannot read or write its own files\n"};
}

absl::StatusOr<Witness::Reply> Witness::CheckAndCosign(
    const WitnessRequest& request) {
  const Checkpoint& offered = request.note.checkpoint;
  ASSIGN_OR_RETURN(std::vector<VerifierKey> keys, trusted_());
  std::erase_if(keys, [&offered](const VerifierKey& key) {
    return key.name != offered.origin;
  });
  if (keys.empty()) return Reply{404, "this witness does not know that log\n"};
  if (!request.note.IsSignedByAny(keys)) {
    return Reply{
        403,
        "the checkpoint is not signed by a key that this witness trusts\n"};
  }
  if (request.old_size > offered.size) {
    return Reply{400, "the old size exceeds the checkpoint's size\n"};
  }

  // Comparing and remembering are one step, or a race could move it back.
  const std::scoped_lock lock(mutex_);
  const Path file = directory_ / WitnessLogId(offered.origin);
  Checkpoint last{offered.origin, 0, merkle::Frontier().Root()};
  if (Exists(file)) {
    ASSIGN_OR_RETURN(const CheckpointNote remembered, ReadCheckpointFile(file));
    last = remembered.checkpoint;
  }
  if (request.old_size != last.size) {
    return Reply{409, absl::StrCat(last.size, "\n"), kWitnessSizeType};
  }
  const bool same_size = last.size == offered.size;
  const bool proved =
      last.size == 0 || same_size
          ? request.proof.empty()
          : merkle::VerifyConsistency(last.size, offered.size, last.root,
                                      offered.root, request.proof);
  if (!proved || (same_size && last.root != offered.root)) {
    LogWarning("refused a checkpoint that does not follow from the last",
               {{"checkpoint", request.note.text}});
    return proved ? Reply{409, "another checkpoint of this size was cosigned\n"}
                  : Reply{422,
                          "the proof does not lead from the last cosigned "
                          "checkpoint\n"};
  }
  const std::string cosignature =
      request.note.note.Cosign(name_, key_, absl::Now());
  // What is kept must be readable again, whatever else the sender has added.
  const std::string kept = request.note.text + cosignature;
  if (!CheckpointNote::Parse(kept).ok()) {
    return Reply{400, "the checkpoint has no room for another signature\n"};
  }
  RETURN_IF_ERROR(WriteFile(file, kept));
  return Reply{200, cosignature};
}

Witness::Reply Witness::GetCheckpoint(const std::string& log_id) const {
  if (IsHashId("sha256:" + log_id)) {
    if (const auto note = ReadFile(directory_ / log_id); note.ok()) {
      return {200, *note};
    }
  }
  return {404, "this witness has cosigned nothing for that log\n"};
}

}  // namespace agentvault::cli
