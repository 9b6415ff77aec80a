#ifndef SERVICES_PLANNER_PLANNER_H_
#define SERVICES_PLANNER_PLANNER_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/planner.pb.h"
#include "lib/crypto/key_file.h"
#include "lib/record/ledger_api.h"
#include "services/planner/agent_relay.h"
#include "services/planner/llm/model_calls.h"
#include "services/planner/llm/model_client.h"
#include "services/planner/task_cache.h"

namespace agentvault::planner {

// The planner service without gRPC. planner.proto documents each call.
// Thread-safe. `ledger` and `client` must outlive it.
class Planner {
 public:
  Planner(LedgerApi& ledger, KeyFile key, ModelClient& client);

  absl::StatusOr<v1::NextMoveResponse> NextMove(
      const v1::NextMoveRequest& request, const Cancelled& cancelled);
  absl::StatusOr<v1::AuditProposalResponse> AuditProposal(
      const v1::AuditProposalRequest& request, const Cancelled& cancelled);
  absl::StatusOr<v1::RelayChatResponse> RelayChat(
      const v1::RelayChatRequest& request, const Cancelled& cancelled);

  absl::Status RelayCall(const v1::RelayCallRequest& request,
                         const SendPiece& send, const Cancelled& cancelled) {
    return RelayAgentsCall(request, tasks_, calls_, credentials_, send,
                           cancelled);
  }

  absl::Status CheckAgent(const v1::CheckAgentRequest& request) const;

 private:
  // Returns the id of the move.
  absl::StatusOr<std::string> Move(CachedTask& task,
                                   const v1::NextMoveRequest& request,
                                   const Cancelled& cancelled);

  LedgerApi& ledger_;
  ModelCalls calls_;
  TaskCache tasks_;
  RequestMasker credentials_;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_PLANNER_H_
