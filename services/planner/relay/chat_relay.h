#ifndef SERVICES_PLANNER_RELAY_CHAT_RELAY_H_
#define SERVICES_PLANNER_RELAY_CHAT_RELAY_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/planner.pb.h"
#include "lib/record/ledger_api.h"
#include "services/planner/llm/model_calls.h"

namespace agentvault::planner {

// Calls the model for an agent that runs in a step, under the chore's budget.
// Thread-safe. Its arguments must outlive it.
class ChatRelay {
 public:
  ChatRelay(LedgerApi& ledger, const ChatClient& chat, ModelCalls& calls)
      : ledger_(ledger), chat_(chat), calls_(calls) {}

  // See planner.proto.
  absl::StatusOr<v1::RelayChatResponse> Relay(
      const v1::RelayChatRequest& request, const Cancelled& cancelled);

 private:
  // Calls of one task take turns, so that none slips past the budget.
  std::shared_ptr<std::mutex> TurnOf(const std::string& task_id);

  LedgerApi& ledger_;
  const ChatClient& chat_;
  ModelCalls& calls_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<std::mutex>> turns_;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_RELAY_CHAT_RELAY_H_
