#ifndef SERVICES_PLANNER_LLM_CHARGES_H_
#define SERVICES_PLANNER_LLM_CHARGES_H_

#include <optional>

#include "agentvault/v1/record.pb.h"
#include "lib/config/settings.h"
#include "services/planner/api/conversation.h"

namespace agentvault::planner {

// What Charge would add to the task's spending.
v1::Budget CostOfUsage(const Usage& usage,
                       const std::optional<LlmPrices>& prices);

// Writes the tokens and their cost into the record, and counts them in the
// metrics.
void Charge(const Usage& usage, const std::optional<LlmPrices>& prices,
            v1::ModelReply& record);

// Makes those metrics appear before the first call.
void DeclareCharges();

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_LLM_CHARGES_H_
