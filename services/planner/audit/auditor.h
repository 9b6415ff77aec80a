#ifndef SERVICES_PLANNER_AUDIT_AUDITOR_H_
#define SERVICES_PLANNER_AUDIT_AUDITOR_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/checks.pb.h"
#include "agentvault/v1/chore.pb.h"
#include "lib/task/task_reader.h"
#include "services/planner/llm/model_calls.h"

namespace agentvault::planner {

// The audit agent. It reads a proposal by rule and, if there is a model, in a
// call with no tools for each part of it. The model can add a concern, and
// cannot take one away. A patch that it did not judge in full is held.
// Its arguments must outlive it.
class Auditor {
 public:
  Auditor(TaskReader& task, CallState& state, ModelCalls& calls,
          const Cancelled& cancelled)
      : task_(task), state_(state), calls_(calls), cancelled_(cancelled) {}

  // Returns the id of the audit's commit, or "" if it sent the patch back to
  // the model instead. See planner.proto.
  absl::StatusOr<std::string> Audit(const std::string& skip_model);

 private:
  struct ModelAudit {
    // The id of the model's last reply, if it was asked.
    std::string reply = {};
    // Why it did not judge the whole proposal, or "".
    std::string shortfall = {};
  };
  absl::StatusOr<ModelAudit> AskModel(const std::string& proposal,
                                      const v1::CheckResults& checks,
                                      v1::AuditReport& report);
  absl::Status RecordRework(const std::string& text);

  TaskReader& task_;
  CallState& state_;
  ModelCalls& calls_;
  const Cancelled& cancelled_;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AUDIT_AUDITOR_H_
