#ifndef SERVICES_GATEWAY_GATE_OUTGOING_H_
#define SERVICES_GATEWAY_GATE_OUTGOING_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/checks.pb.h"
#include "agentvault/v1/chore.pb.h"
#include "agentvault/v1/publish.pb.h"
#include "lib/task/task_reader.h"

namespace agentvault::gateway {

// What a proposal's text is made from.
struct Letter {
  // The task must have its proposal.
  static absl::StatusOr<Letter> Read(TaskReader& task);

  std::string task_id;
  std::string task;
  std::string repo;
  v1::Forge forge = v1::FORGE_UNSPECIFIED;
  std::string receipt_hash;
  v1::Proposal proposal;
  // For a review: its diff, and what finds it again.
  std::string diff;
  std::string marker;
  // For a patch. Without `proof` the text says nothing of checks, and without
  // `guards_checks` it is as the first release wrote it, whose approvals stand.
  bool guards_checks = false;
  std::optional<v1::PatchProof> proof;
  v1::CheckResults results;
};

// The exact text to send, cut to fit every forge and signed off with the
// receipt's hash. A person's edits go as they are, and all else is defused.
// InvalidArgument for a bad edit.
absl::StatusOr<v1::Outgoing> Compose(const Letter& letter,
                                     const v1::Edits& edits);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_GATE_OUTGOING_H_
