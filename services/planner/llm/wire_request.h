#ifndef SERVICES_PLANNER_LLM_WIRE_REQUEST_H_
#define SERVICES_PLANNER_LLM_WIRE_REQUEST_H_

#include <string>
#include <vector>

#include "agentvault/v1/record.pb.h"
#include "lib/base/masker.h"
#include "services/planner/api/adapter.h"

namespace agentvault::planner {

// A request as JSON, in the pieces that the ledger stores.
struct WireRequest {
  static WireRequest Of(const Prompt& prompt, const CallOptions& call,
                        const Dialect& dialect, const Masker& masker);

  // The messages come last, so that each body begins as the one before did.
  std::string Body() const;

  LlmApi api = LlmApi::kChat;
  std::string options;
  std::vector<std::string> messages;
  // Only a coding agent's request has these apart. It is sent as it came.
  std::string tools = {};
  std::string instructions = {};
  std::string headers = {};
};

v1::ModelApi ToRecorded(LlmApi api);
LlmApi FromRecorded(v1::ModelApi api);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_LLM_WIRE_REQUEST_H_
