#ifndef SERVICES_PLANNER_LLM_DIALECT_H_
#define SERVICES_PLANNER_LLM_DIALECT_H_

#include <atomic>

#include "lib/base/json.h"
#include "lib/config/settings.h"
#include "lib/net/http_client.h"

namespace agentvault::planner {

// What this server takes, as far as its refusals have shown. Thread-safe.
class Dialect {
 public:
  explicit Dialect(const LlmSettings& settings);

  // Rewrites a request to suit the server. Unless `needs_tools`, a model that
  // cannot call tools is told of them in plain text.
  Json Fit(Json request, bool needs_tools) const;
  void LearnFrom(const HttpResponse& refusal);

 private:
  std::atomic<bool> new_cap_name_;
  std::atomic<bool> no_tools_;
  std::atomic<bool> no_reasoning_ = false;
  std::atomic<bool> no_temperature_ = false;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_LLM_DIALECT_H_
