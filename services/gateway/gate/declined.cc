#include "services/gateway/gate/declined.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "lib/base/status.h"
#include "lib/provenance/proposal.h"
#include "re2/re2.h"
#include "services/gateway/gate/precedents.h"
#include "services/gateway/repo/trees.h"

namespace agentvault::gateway {
namespace {

// Each may cost a fetch of its base.
constexpr size_t kMaxCompared = 10;

absl::Status VisitDecided(const Gateway& gateway, const std::string& subject,
                          absl::FunctionRef<absl::Status(TaskReader&)> visit) {
  ASSIGN_OR_RETURN(const auto entries, ListAbout(gateway, subject, 400));
  for (const v1::TaskEntry& entry : entries.tasks()) {
    if (entry.state() == v1::TASK_STATE_FAILED ||
        entry.state() == v1::TASK_STATE_CANCELLED)
      continue;
    ASSIGN_OR_RETURN(TaskReader task, gateway.Read(entry.task_id()));
    if (task.trail().rejection() != nullptr ||
        task.trail().approval() != nullptr)
      RETURN_IF_ERROR(visit(task));
  }
  return absl::OkStatus();
}

// The same for two patches that add and remove the same lines, wherever in a
// file they do it.
std::string ChangedLines(const std::string& patch) {
  Hasher hasher;
  for (const absl::string_view line : absl::StrSplit(patch, '\n')) {
    if (absl::StartsWith(line, " ") || absl::StartsWith(line, "@@") ||
        absl::StartsWith(line, "index "))
      continue;
    hasher.Add(line);
    hasher.Add("\n");
  }
  return hasher.Finish();
}

struct Earlier {
  std::string task_id;
  v1::Change change;
  // How unlike the candidate it looks.
  uint64_t distance;
};

// Where that base is no longer to be had, a person judges the patch again.
bool IsSameChange(const Workplace& place, const Candidate& candidate,
                  const v1::Change& earlier) {
  return FetchCommit(place.clone, place.location.remote, earlier.base(),
                     place.max_bytes)
             .ok() &&
         Rebase(place.clone, candidate.base, candidate.tree, earlier.base())
                 .value_or("") == earlier.tree();
}

}  // namespace

absl::Status AddDeclinedKeys(const Gateway& gateway, const std::string& subject,
                             v1::RepoSettings& settings) {
  std::map<std::string, bool> is_judged;
  RETURN_IF_ERROR(VisitDecided(gateway, subject, [&](TaskReader& task) {
    const absl::StatusOr<v1::Proposal> proposal = ReadProposal(task);
    if (!proposal.ok()) return proposal.status();
    for (const std::string& key : proposal->keys()) {
      is_judged[key] |=
          task.trail().rejection() == nullptr || proposal->keys_size() == 1;
    }
    return absl::OkStatus();
  }));
  for (const auto& [key, judged] : is_judged) {
    settings.add_declined(key);
    if (!judged) settings.add_rejected_together(key);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> FindSameChange(const Gateway& gateway,
                                           const std::string& subject,
                                           const Workplace& place,
                                           const Candidate& candidate) {
  const std::string lines = ChangedLines(candidate.patch);
  const uint64_t size = candidate.patch.size();
  std::string same;
  std::vector<Earlier> alike;
  const auto visit = [&](TaskReader& task) -> absl::Status {
    const v1::ProposalRecord& record =
        task.trail().proposal()->commit.proposal();
    if (!same.empty() || !record.has_patch()) return absl::OkStatus();
    if (record.change().base() == candidate.base) {
      if (record.change().tree() == candidate.tree) same = task.task_id();
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const std::string patch, task.Blob(record.patch()));
    // Of an erased patch only the size is left, which its context can change.
    const uint64_t apart = std::max(size, record.patch().size()) -
                           std::min(size, record.patch().size());
    if (patch == kErased ? apart <= size / 2 : ChangedLines(patch) == lines)
      alike.push_back({task.task_id(), record.change(), apart});
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(VisitDecided(gateway, subject, visit));
  std::ranges::stable_sort(alike, {}, &Earlier::distance);
  for (size_t i = 0; same.empty() && i < std::min(alike.size(), kMaxCompared);
       ++i) {
    if (IsSameChange(place, candidate, alike[i].change))
      same = alike[i].task_id;
  }
  return same;
}

std::string KeyInTitle(const std::string& title) {
  static const LazyRE2 kBump = {
      R"((?i)\b(?:bump|update|upgrade)(?: dependency)? ([\w@./-]+)(?: requirement)?(?: from \S+)? to [v=^~]*(\d[\w.+-]*))"};
  std::string name;
  std::string version;
  return RE2::PartialMatch(title, *kBump, &name, &version)
             ? absl::AsciiStrToLower(name + "@" + version)
             : "";
}

}  // namespace agentvault::gateway
