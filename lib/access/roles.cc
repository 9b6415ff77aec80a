#include "lib/access/roles.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "lib/base/proto_json.h"

namespace agentvault {
namespace {

using Roles = uint32_t;

constexpr Roles Only(int role) { return Roles{1} << role; }

constexpr Roles kRoot = Only(v1::ROLE_ROOT);
constexpr Roles kLedger = Only(v1::ROLE_LEDGER);
constexpr Roles kGateway = Only(v1::ROLE_GATEWAY);
constexpr Roles kPlanner = Only(v1::ROLE_PLANNER);
constexpr Roles kExecutor = Only(v1::ROLE_EXECUTOR);
constexpr Roles kSubmitter = Only(v1::ROLE_SUBMITTER);
constexpr Roles kApprover = Only(v1::ROLE_APPROVER);
constexpr Roles kAuditor = Only(v1::ROLE_AUDITOR);
constexpr Roles kAdmin = Only(v1::ROLE_ADMIN);
constexpr Roles kBlobReader = Only(v1::ROLE_BLOB_READER);

// Not a role of its own: a submitter whose token has a scope has only this.
constexpr Roles kLimited = Only(31);

constexpr Roles kServices = kGateway | kPlanner | kExecutor;
constexpr Roles kUsers = kSubmitter | kApprover | kAdmin;
constexpr Roles kPeople = kUsers | kAuditor;
// Those who may see what is not about any one task of their own.
constexpr Roles kOverseers = kPeople & ~kSubmitter;

struct Rule {
  absl::string_view action;
  Roles roles;
};

constexpr auto kRules = std::to_array<Rule>({
    // RPCs. A REST route has the rule of the RPC that it stands for.
    {"Gateway.Submit", kSubmitter | kAdmin | kLimited},
    {"Gateway.Rerun", kSubmitter | kAdmin | kLimited},
    {"Gateway.Get", kUsers | kLimited},
    {"Gateway.List", kUsers | kLimited},
    {"Gateway.Watch", kUsers | kLimited},
    {"Gateway.ListEvents", kUsers | kLimited},
    {"Gateway.Cancel", kUsers | kLimited},
    {"Gateway.Preview", kUsers},
    {"Gateway.Approve", kApprover | kAdmin},
    {"Gateway.Reject", kApprover | kAdmin},
    {"Gateway.RetryPublication", kApprover | kAdmin},
    {"Gateway.GetReport", kUsers},
    {"Gateway.GetCatalog", kUsers | kLimited},
    {"Gateway.InspectRepo", kAdmin},
    {"Gateway.AddRepo", kAdmin},
    {"Gateway.ListRepos", kOverseers},
    {"Gateway.RemoveRepo", kAdmin},
    {"Gateway.InspectAgent", kAdmin},
    {"Gateway.AddAgent", kAdmin},
    {"Gateway.ListAgents", kPeople | kLimited},
    {"Gateway.RemoveAgent", kAdmin},
    {"Gateway.GetEndpoints", kPeople | kLimited},
    {"Planner.NextMove", kGateway},
    {"Planner.AuditProposal", kGateway},
    {"Planner.RelayChat", kExecutor},
    {"Planner.RelayCall", kExecutor},
    {"Planner.CheckAgent", kGateway},
    {"Executor.RunStep", kGateway},
    {"Executor.CheckTask", kGateway},
    {"Executor.GetRoom", kGateway},
    {"Executor.ReleaseTask", kGateway},
    {"Executor.GetStatus", kGateway | kAdmin},
    {"Executor.AcceptPin", kAdmin},
    // An admin appends the commits that the root key has signed.
    {"Ledger.Append", kServices | kAdmin},
    {"Ledger.AcquireLease", kGateway},
    {"Ledger.ListCommits", kServices | kPeople},
    {"Ledger.GetBlob", kServices | kUsers | kBlobReader},
    {"Ledger.GetBlobs", kServices | kUsers | kBlobReader},
    {"Ledger.StreamCommits", kPeople},
    {"Ledger.FindRange", kGateway | kOverseers},
    {"Ledger.FindTask", kGateway | kPeople},
    {"Ledger.ListTaskEntries", kGateway | kPeople},
    {"Ledger.GetTallies", kGateway | kOverseers},
    {"Ledger.ListEvidence", kPeople},
    {"Ledger.GetCheckpoint", kGateway | kPeople},
    {"Ledger.GetInclusionProofs", kGateway | kPeople},
    {"Ledger.GetConsistencyProof", kGateway | kPeople},
    {"Ledger.Verify", kPeople},
    {"Ledger.Export", kGateway | kPeople},
    {"Ledger.GetLedgerStatus", kGateway | kPeople | kRoot},
    {"Ledger.Erase", kAdmin},
    {"Ledger.Backup", kAdmin},
    {"Ledger.Authenticate", kServices},
    // A service token signed by the root key can replace a lost admin token.
    {"Ledger.CreateToken", kAdmin | kRoot},
    {"Ledger.RevokeToken", kAdmin | kRoot},
    {"Ledger.ListTokens", kAdmin | kRoot},

    // Parts of an RPC that reach further than the rest of it.
    {"Gateway.Submit with any local repo", kAdmin},

    // Kinds of commit.
    {"genesis", kRoot},
    {"key_grant", kRoot},
    {"key_retirement", kRoot},
    {"reconciliation", kRoot},
    {"token_grant", kLedger},
    {"token_revocation", kLedger},
    {"erasure", kLedger},
    {"submission", kGateway},
    {"claim", kGateway},
    {"cancellation", kGateway},
    {"step_intent", kGateway},
    {"interruption", kGateway},
    {"restart", kGateway},
    {"proposal", kGateway},
    {"approval", kGateway},
    {"rejection", kGateway},
    {"publication", kGateway},
    {"publication_result", kGateway},
    {"schedule_run", kGateway},
    {"drop_event", kGateway},
    {"seal", kGateway},
    {"model_request", kPlanner},
    {"model_reply", kPlanner},
    {"move", kPlanner},
    {"audit", kPlanner},
    {"self_test", kExecutor},
    {"pin", kExecutor},
    {"step_start", kExecutor},
    {"evidence", kExecutor},
    {"egress_request", kExecutor},
    {"programs", kExecutor},
    {"step_result", kExecutor},
});

Roles RolesFor(absl::string_view action) {
  const auto* rule = std::ranges::find(kRules, action, &Rule::action);
  return rule == kRules.end() ? 0 : rule->roles;
}

bool Allows(absl::string_view action, int role) {
  return v1::Role_IsValid(role) && (RolesFor(action) & Only(role)) != 0;
}

}  // namespace

absl::Status Authorize(const v1::Caller& caller, absl::string_view rpc) {
  if (caller.has_scope()) {
    if ((RolesFor(rpc) & kLimited) != 0) return absl::OkStatus();
    return absl::PermissionDeniedError(absl::StrCat(
        "'", caller.name(), "' is a limited token, and may not call ", rpc));
  }
  for (const int role : caller.roles()) {
    if (Allows(rpc, role)) return absl::OkStatus();
  }
  std::vector<std::string> needed;
  for (int role = v1::Role_MIN; role <= v1::Role_MAX; ++role) {
    if (Allows(rpc, role)) {
      needed.push_back(NameOf(static_cast<v1::Role>(role)));
    }
  }
  return absl::PermissionDeniedError(absl::StrCat(
      "'", caller.name(), "' may not call ", rpc,
      ", which needs one of these roles: ", absl::StrJoin(needed, ", ")));
}

bool IsHeldToOwnTasks(const v1::Caller& caller, absl::string_view rpc) {
  return caller.has_scope() ||
         std::ranges::none_of(caller.roles(), [rpc](int role) {
           return role != v1::ROLE_SUBMITTER && Allows(rpc, role);
         });
}

bool IsService(const v1::Caller& caller) {
  return std::ranges::any_of(caller.roles(), [](int role) {
    return (Only(role) & (kPeople | kBlobReader | kRoot)) == 0;
  });
}

bool MayWrite(v1::Role role, absl::string_view kind) {
  return Allows(kind, role);
}

}  // namespace agentvault
