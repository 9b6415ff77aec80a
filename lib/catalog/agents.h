// Coding agents: their files, and the pins that `agent-vault agent add` makes.

#ifndef LIB_CATALOG_AGENTS_H_
#define LIB_CATALOG_AGENTS_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "agentvault/v1/agents.pb.h"
#include "agentvault/v1/executor.pb.h"
#include "lib/base/files.h"

namespace agentvault {

inline constexpr absl::string_view kAgentPinPrefix = "agent/";

// Those that ship and those in `home`/agents/, by name. An error names the file
// and the line.
absl::StatusOr<std::map<std::string, v1::Agent>> LoadAgents(const Path& home);

// Each is InvalidArgument, starting with the path of the field at fault.
absl::Status CheckAgent(const v1::Agent& agent);
absl::Status CheckAddedAgent(const v1::AddedAgent& added);

std::string AgentPinName(absl::string_view name);
// The name, hash and definition of its pin.
v1::AcceptPinRequest AgentPin(const v1::AddedAgent& added);

// InvalidArgument unless a coding agent can do the chore, and would have no
// power that the chore's own tools lack.
absl::Status CheckChoreForAgent(const v1::Chore& chore);

}  // namespace agentvault

#endif  // LIB_CATALOG_AGENTS_H_
