#include "services/gateway/tasks/added_agents.h"

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/agents.h"

namespace agentvault::gateway {

absl::StatusOr<AddedAgents> ReadAddedAgents(LedgerApi& ledger) {
  std::map<std::string, v1::Commit> pins;
  RETURN_IF_ERROR(ReadTopic(ledger, "pins", [&pins](const Record& record) {
    const std::string& name = record.commit.pin().name();
    if (absl::StartsWith(name, kAgentPinPrefix)) pins[name] = record.commit;
    return absl::OkStatus();
  }));
  AddedAgents agents;
  for (const auto& [name, commit] : pins) {
    ASSIGN_OR_RETURN(const std::string text,
                     ReadBlob(ledger, "", commit.pin().definition()));
    ASSIGN_OR_RETURN(const auto added, ParseJsonAs<v1::AddedAgent>(text));
    if (added.removed()) continue;
    v1::ListAgentsResponse::Entry& entry = agents[added.agent().name()];
    entry.set_name(added.agent().name());
    *entry.mutable_installed() = added.agent();
    *entry.mutable_sources() = added.sources();
    entry.set_added_by(commit.pin().accepted_by());
    entry.set_add_time(commit.time());
  }
  return agents;
}

absl::StatusOr<v1::Agent> FindAddedAgent(const Gateway& gateway,
                                         const std::string& name) {
  ASSIGN_OR_RETURN(const AddedAgents added, ReadAddedAgents(gateway.ledger));
  if (const auto found = added.find(name); found != added.end())
    return found->second.installed();
  RETURN_IF_ERROR(FindOfferedAgent(gateway.settings.home, name).status());
  return Precondition("agent: ", name,
                      " is not installed; run `agent-vault agent add ", name,
                      "`");
}

absl::StatusOr<v1::Agent> FindOfferedAgent(const Path& home,
                                           const std::string& name) {
  ASSIGN_OR_RETURN(const auto offered, LoadAgents(home));
  if (const auto found = offered.find(name); found != offered.end())
    return found->second;
  return Invalid(
      "agent: '", OneLine(name, 80), "' is not one of ",
      absl::StrJoin(offered, ", ", [](std::string* out, const auto& each) {
        out->append(each.first);
      }));
}

}  // namespace agentvault::gateway
