#include "lib/audit/anchor.h"

#include <algorithm>
#include <utility>

#include "lib/base/status.h"
#include "lib/record/commit.h"
#include "lib/record/fault.h"

namespace agentvault {

absl::Status Anchor::Advance() {
  ASSIGN_OR_RETURN(const v1::SignedCheckpoint latest, log_.GetCheckpoint({}));
  absl::StatusOr<CheckpointNote> note = CheckpointNote::Parse(latest.note());
  if (!note.ok()) {
    return FaultAt(std::nullopt, v1::Fault::KIND_BAD_CHECKPOINT,
                   note.status().message());
  }
  const Checkpoint before = std::exchange(note_, *std::move(note)).checkpoint;
  RETURN_IF_ERROR(ReadKeys(before.size, checkpoint().size));
  if (checkpoint().origin != keys_.origin() ||
      !note_.IsSignedByAny(keys_.LogKeys(checkpoint().size))) {
    return FaultAt(std::nullopt, v1::Fault::KIND_BAD_CHECKPOINT,
                   "the checkpoint is not signed by this log's key");
  }
  if (before.size == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool agrees, AgreesWith(before));
  if (agrees && before.size <= checkpoint().size) return absl::OkStatus();
  return FaultAt(before.size, v1::Fault::KIND_FORK,
                 "the log changed its history while it was being checked");
}

absl::Status Anchor::ReadKeys(uint64_t start, uint64_t end) {
  ASSIGN_OR_RETURN(const Entries entries, ListTopic(log_, "keys", start, end));
  for (const v1::LogEntry& entry : entries) {
    ASSIGN_OR_RETURN(const Record record, OpenEntry(entry));
    if (TopicOf(record.commit) != "keys") {
      return FaultIn(
          record, v1::Fault::KIND_REORDERED,
          "the commit is listed among the key commits, but is not one");
    }
    if (record.commit.has_genesis() && root_ &&
        root_->key.ToString() != record.commit.author()) {
      return FaultIn(record, v1::Fault::KIND_WRONG_ROOT,
                     "this log does not start from the pinned root key");
    }
    RETURN_IF_ERROR(keys_.Add(record));
  }
  key_entries_.MergeFrom(entries);
  return absl::OkStatus();
}

absl::StatusOr<merkle::Hashes> Anchor::ProofOf(uint64_t position) {
  v1::GetInclusionProofsRequest request;
  request.set_size(checkpoint().size);
  request.add_positions(position);
  ASSIGN_OR_RETURN(const auto reply, log_.GetInclusionProofs(request));
  if (reply.proofs().empty()) return merkle::Hashes();
  return merkle::Hashes(reply.proofs(0).hashes().begin(),
                        reply.proofs(0).hashes().end());
}

absl::StatusOr<bool> Anchor::Holds(uint64_t position,
                                   const std::string& leaf_hash) {
  ASSIGN_OR_RETURN(merkle::Hashes proof, ProofOf(position));
  return merkle::VerifyInclusion(position, checkpoint().size, leaf_hash,
                                 std::move(proof), checkpoint().root);
}

absl::Status Anchor::Prove(const Entries& entries) {
  constexpr int kAtOnce = 1000;
  for (int first = 0; first < entries.size(); first += kAtOnce) {
    v1::GetInclusionProofsRequest request;
    request.set_size(checkpoint().size);
    const int count = std::min(kAtOnce, entries.size() - first);
    for (int i = 0; i < count; ++i) {
      request.add_positions(entries[first + i].position());
    }
    ASSIGN_OR_RETURN(const auto reply, log_.GetInclusionProofs(request));
    for (int i = 0; i < count; ++i) {
      const v1::LogEntry& entry = entries[first + i];
      if (i < reply.proofs_size() &&
          merkle::VerifyInclusion(entry.position(), checkpoint().size,
                                  LeafHashOf(entry.commit()),
                                  {reply.proofs(i).hashes().begin(),
                                   reply.proofs(i).hashes().end()},
                                  checkpoint().root)) {
        continue;
      }
      RETURN_IF_ERROR(OpenEntry(entry).status());
      return FaultIn(
          Locate(entry), v1::Fault::KIND_TREE_MISMATCH,
          "the commit's inclusion proof does not match the signed checkpoint");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Anchor::AgreesWith(const Checkpoint& other) {
  if (other.size == checkpoint().size) return other.root == checkpoint().root;
  const auto& [older, newer] =
      std::minmax(other, checkpoint(),
                  [](const auto& a, const auto& b) { return a.size < b.size; });
  if (older.size == 0) return older.root == merkle::Frontier().Root();
  v1::GetConsistencyProofRequest request;
  request.set_old_size(older.size);
  request.set_new_size(newer.size);
  const absl::StatusOr<v1::Proof> proof = log_.GetConsistencyProof(request);
  if (absl::IsOutOfRange(proof.status())) return false;
  RETURN_IF_ERROR(proof.status());
  return merkle::VerifyConsistency(
      older.size, newer.size, older.root, newer.root,
      {proof->hashes().begin(), proof->hashes().end()});
}

}  // namespace agentvault
