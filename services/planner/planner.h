#ifndef SERVICES_PLANNER_PLANNER_H_
#define SERVICES_PLANNER_PLANNER_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "agentvault/v1/planner.pb.h"
#include "lib/crypto/key_file.h"
#include "lib/record/ledger_api.h"
#include "lib/task/task_reader.h"
#include "services/planner/agent/history.h"
#include "services/planner/llm/chat_client.h"
#include "services/planner/llm/model_calls.h"

namespace agentvault::planner {

// Makes a task's moves. It keeps nothing between calls: each move
// follows from the ledger. Thread-safe.
class Planner {
 public:
  // All three must outlive it.
  Planner(LedgerApi& ledger, const ChatClient& chat, ModelCalls& calls)
      : ledger_(ledger), chat_(chat), calls_(calls) {}

  // See planner.proto.
  absl::StatusOr<v1::NextMoveResponse> NextMove(
      const v1::NextMoveRequest& request, const Cancelled& cancelled);

 private:
  struct Answer {
    Decision decision;
    std::string reply = {};  // The commit's id, if the model was asked.
  };
  absl::StatusOr<Answer> Choose(TaskReader& task, History& history,
                                const v1::NextMoveRequest& request,
                                const Cancelled& cancelled);
  absl::StatusOr<Answer> Consult(TaskReader& task, History& history,
                                 const Cancelled& cancelled);

  LedgerApi& ledger_;
  const ChatClient& chat_;
  ModelCalls& calls_;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_PLANNER_H_
