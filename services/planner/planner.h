#ifndef SERVICES_PLANNER_PLANNER_H_
#define SERVICES_PLANNER_PLANNER_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "agentvault/v1/planner.pb.h"
#include "lib/provenance/key_file.h"
#include "lib/provenance/ledger_api.h"
#include "lib/provenance/task_reader.h"
#include "services/planner/agent/history.h"
#include "services/planner/llm/chat_client.h"

namespace agentvault::planner {

// The planner service without gRPC. It keeps nothing between calls: each move
// follows from the ledger. Thread-safe.
class Planner {
 public:
  // `ledger` and `chat` must outlive it.
  Planner(LedgerApi& ledger, KeyFile key, ChatClient& chat)
      : ledger_(ledger), key_(std::move(key)), chat_(chat) {}

  // See planner.proto.
  absl::StatusOr<v1::NextMoveResponse> NextMove(
      const v1::NextMoveRequest& request, const Cancelled& cancelled);

 private:
  struct Consultation {
    Decision decision;
    std::string reply;  // The commit's id.
  };

  absl::StatusOr<Consultation> Consult(TaskReader& task, const History& history,
                                       const Cancelled& cancelled);
  // Signs the request into the ledger, and returns its commit's id.
  absl::StatusOr<std::string> RecordRequest(TaskReader& task,
                                            const Json& request);
  absl::StatusOr<std::string> Append(Draft draft);

  LedgerApi& ledger_;
  const KeyFile key_;
  ChatClient& chat_;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_PLANNER_H_
