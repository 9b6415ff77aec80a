#include "lib/audit/continuity.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/access/key_ring.h"
#include "lib/base/status.h"
#include "lib/base/time.h"
#include "lib/crypto/crypto.h"
#include "lib/record/fault.h"
#include "lib/tlog/known_checkpoints.h"

namespace agentvault {

absl::Status Continuity::CheckLoss() {
  const v1::Genesis& genesis = anchor_.keys().genesis();
  if (!genesis.has_loss()) return absl::OkStatus();
  const v1::Loss& loss = *verdict_.mutable_loss() = genesis.loss();
  const std::string what = absl::StrCat("log takes over from ", loss.origin(),
                                        ", which lost the positions from ",
                                        loss.start(), " up to ", loss.end());
  if (!options_.accepts_loss ||
      !options_.accepts_loss(genesis.origin(), loss)) {
    return FaultAt(
        0, v1::Fault::KIND_LOST_RANGE,
        absl::StrCat("this ", what,
                     "; to continue, accept the loss with --accept-loss ",
                     LostRange(loss)));
  }
  verdict_.add_caveats(
      absl::StrCat("This ", what, ". That loss was accepted",
                   anchor_.keys().ReconciledAt(KeyRing::kForever)
                       ? "."
                       : ", and is not reconciled yet."));
  return absl::OkStatus();
}

absl::Status Continuity::Begin() {
  RETURN_IF_ERROR(CheckLoss());
  const Checkpoint& latest = anchor_.checkpoint();
  const v1::Loss& loss = verdict_.loss();
  std::vector<CheckpointNote> all = options_.kept;
  if (options_.since) all.push_back(*options_.since);
  for (CheckpointNote& kept : all) {
    const auto& [origin, size, root] = kept.checkpoint;
    if (origin == loss.origin()) {
      if (size > loss.end() ||
          (size == loss.end() && FormatHash(root) != loss.root())) {
        return FaultAt(0, v1::Fault::KIND_LOST_RANGE,
                       absl::StrCat("the loss that this log reports is "
                                    "understated: the kept checkpoint of ",
                                    size, " commits is not within it"));
      }
      verdict_.add_caveats(
          size == loss.end()
              ? "The kept checkpoint is the one that the loss ends at."
              : "The kept checkpoint belongs to the earlier log, so this log "
                "cannot be checked against it.");
    } else if (origin != latest.origin) {
      return FaultAt(std::nullopt, v1::Fault::KIND_WRONG_LOG,
                     absl::StrCat("the kept checkpoint belongs to ", origin,
                                  ", but this log is ", latest.origin));
    } else if (size > latest.size) {
      return FaultAt(
          latest.size, v1::Fault::KIND_ROLLBACK,
          absl::StrCat("the log has ", latest.size,
                       " commits, but a kept checkpoint counts ", size));
    } else {
      roots_.try_emplace(size);
      kept_.push_back(std::move(kept));
    }
  }
  return absl::OkStatus();
}

void Continuity::Observe(const merkle::Frontier& tree) {
  if (const auto wanted = roots_.find(tree.size()); wanted != roots_.end()) {
    wanted->second = tree.Root();
  }
}

absl::Status Continuity::CheckKept(const CheckpointNote& kept) {
  const uint64_t size = kept.checkpoint.size;
  const std::string& recomputed = roots_.at(size);
  bool agrees = recomputed == kept.checkpoint.root;
  if (recomputed.empty()) {
    ASSIGN_OR_RETURN(agrees, anchor_.AgreesWith(kept.checkpoint));
  }
  const bool is_signed = kept.IsSignedByAny(anchor_.keys().LogKeys(size));
  if (!agrees) {
    return FaultAt(
        size, v1::Fault::KIND_FORK,
        absl::StrCat("the log's first ", size,
                     " commits are not those of the kept checkpoint",
                     is_signed
                         ? ", which its own key signed"
                         : ", which is not signed by any of this log's keys"));
  }
  if (!is_signed) {
    return FaultAt(size, v1::Fault::KIND_BAD_CHECKPOINT,
                   "the kept checkpoint is not signed by this log's key");
  }
  verdict_.set_consistent_with(std::max(verdict_.consistent_with(), size));
  return absl::OkStatus();
}

absl::Status Continuity::CheckWitness(const VerifierKey& witness,
                                      uint64_t end) {
  v1::GetCheckpointRequest request;
  request.set_witness(witness.name);
  request.set_min_size(end);
  const absl::StatusOr<v1::SignedCheckpoint> reply =
      log_.GetCheckpoint(request);
  if (!absl::IsNotFound(reply.status())) RETURN_IF_ERROR(reply.status());
  const absl::StatusOr<CheckpointNote> cosigned =
      CheckpointNote::Parse(reply.ok() ? reply->note() : "");
  const std::optional<absl::Time> time =
      cosigned.ok() ? cosigned->note.CosignedAt(witness) : std::nullopt;
  if (!time || cosigned->checkpoint.origin != anchor_.checkpoint().origin) {
    return FaultAt(
        0, v1::Fault::KIND_NOT_COSIGNED,
        "no checkpoint of this log is cosigned by that key of " + witness.name);
  }
  const uint64_t size = cosigned->checkpoint.size;
  ASSIGN_OR_RETURN(const bool agrees, anchor_.AgreesWith(cosigned->checkpoint));
  if (!agrees) {
    return FaultAt(size, v1::Fault::KIND_FORK,
                   witness.name + " cosigned a different history");
  }
  if (size < end) {
    return FaultAt(
        size, v1::Fault::KIND_NOT_COSIGNED,
        absl::StrCat(witness.name, " last cosigned at ", Timestamp(*time),
                     ", and has not seen the commits from here on"));
  }
  v1::Cosignature& cosignature = *verdict_.add_cosignatures();
  cosignature.set_witness(witness.name);
  cosignature.set_size(size);
  cosignature.set_time(Timestamp(*time));
  return absl::OkStatus();
}

absl::Status Continuity::Finish(uint64_t end) {
  for (const CheckpointNote& kept : kept_) RETURN_IF_ERROR(CheckKept(kept));
  for (const VerifierKey& witness : options_.witnesses) {
    RETURN_IF_ERROR(CheckWitness(witness, end));
  }
  if (kept_.empty()) {
    verdict_.add_caveats(options_.witnesses.empty()
                             ? "No earlier checkpoint was compared, so a lost "
                               "tail, a rollback or a fork would not show."
                             : "No earlier checkpoint was compared, so commits "
                               "lost after the witness's time would not show.");
  }
  return absl::OkStatus();
}

}  // namespace agentvault
