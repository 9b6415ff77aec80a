#ifndef SERVICES_PLANNER_AGENT_AGENTS_PROMPT_H_
#define SERVICES_PLANNER_AGENT_AGENTS_PROMPT_H_

#include <string>

#include "services/planner/agent/history.h"

namespace agentvault::planner {

// All that a coding agent is told. Each run is a new conversation, so `account`
// is what its earlier runs said last.
std::string AgentsPrompt(const History& history, const std::string& account);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_AGENTS_PROMPT_H_
