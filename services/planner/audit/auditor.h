#ifndef SERVICES_PLANNER_AUDIT_AUDITOR_H_
#define SERVICES_PLANNER_AUDIT_AUDITOR_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/chore.pb.h"
#include "agentvault/v1/planner.pb.h"
#include "lib/record/ledger_api.h"
#include "lib/task/task_reader.h"
#include "lib/task/trail.h"
#include "services/planner/llm/model_calls.h"

namespace agentvault::planner {

// The audit agent. It reads a proposal by rule and, if there is a model, in a
// call with no tools for each part of it. The model can add a concern, and
// cannot take one away. A patch that it did not judge in full is held.
// Thread-safe. Its arguments must outlive it.
class Auditor {
 public:
  Auditor(LedgerApi& ledger, const ChatClient& chat, ModelCalls& calls)
      : ledger_(ledger), chat_(chat), calls_(calls) {}

  // See planner.proto.
  absl::StatusOr<v1::AuditProposalResponse> Audit(
      const v1::AuditProposalRequest& request, const Cancelled& cancelled);

 private:
  struct ModelAudit {
    // The id of the model's last reply, if it was asked.
    std::string reply = {};
    // Why it did not judge the whole proposal, or "".
    std::string shortfall = {};
  };
  absl::StatusOr<ModelAudit> AskModel(TaskReader& task,
                                      const std::string& proposal,
                                      v1::AuditReport& report,
                                      const Cancelled& cancelled);

  LedgerApi& ledger_;
  const ChatClient& chat_;
  ModelCalls& calls_;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AUDIT_AUDITOR_H_
