#include "services/gateway/gate/declined.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "lib/base/status.h"
#include "lib/git/diff.h"
#include "lib/record/approval.h"
#include "lib/task/proposal.h"
#include "re2/re2.h"
#include "services/gateway/config/config.h"
#include "services/gateway/forge/forge.h"
#include "services/gateway/gate/subject.h"
#include "services/gateway/repo/trees.h"

namespace agentvault::gateway {
namespace {

// Each may cost a fetch of its base.
constexpr size_t kMaxCompared = 10;
constexpr absl::string_view kRepeatPrefix =
    "the same patch was rejected or approved in task ";

bool IsDecided(const Trail& trail) {
  return trail.rejection() != nullptr || trail.approval() != nullptr;
}

// Newest first: the subject's latest 400 tasks, and then every older one that
// was rejected. The ledger picks those by their state, so no other is read.
absl::Status VisitEarlier(const Gateway& gateway, const std::string& subject,
                          absl::FunctionRef<absl::Status(TaskReader&)> visit) {
  ASSIGN_OR_RETURN(auto page, ListBySubject(gateway, subject, 400));
  v1::ListTaskEntriesRequest older;
  older.set_subject(subject);
  older.set_state(v1::TASK_STATE_REJECTED);
  while (true) {
    for (const v1::TaskEntry& entry : page.tasks()) {
      if (entry.state() == v1::TASK_STATE_FAILED ||
          entry.state() == v1::TASK_STATE_CANCELLED)
        continue;
      ASSIGN_OR_RETURN(TaskReader task, gateway.Read(entry.task_id()));
      if (task.trail().proposal() != nullptr) RETURN_IF_ERROR(visit(task));
    }
    if (page.next_page_token().empty()) return absl::OkStatus();
    older.set_page_token(page.next_page_token());
    ASSIGN_OR_RETURN(page, gateway.ledger.ListTaskEntries(older));
  }
}

// What a task proposed, and for which repository.
struct ProposedKeys {
  static absl::StatusOr<ProposedKeys> Read(TaskReader& task) {
    ASSIGN_OR_RETURN(const v1::Proposal proposal, ReadProposal(task));
    ASSIGN_OR_RETURN(std::string repo,
                     task.Blob(task.trail().submission().source().url()));
    return ProposedKeys{{proposal.keys().begin(), proposal.keys().end()},
                        std::move(repo)};
  }

  std::vector<std::string> keys;
  std::string repo;
};

// The branches that have an open pull request, or with no forge all of ours.
absl::StatusOr<std::set<std::string>> ListOpenBranches(
    const Gateway& gateway, const BareRepo& clone, const std::string& repo) {
  ASSIGN_OR_RETURN(const ConfigFile config, LoadConfig(gateway.settings));
  ASSIGN_OR_RETURN(const Location location,
                   gateway.Locate(config, repo, /*any_local=*/true));
  std::set<std::string> branches;
  if (location.forge == v1::FORGE_UNSPECIFIED) {
    ASSIGN_OR_RETURN(
        const auto refs,
        clone.ListRemote(location.remote,
                         {absl::StrCat("refs/heads/", kBranchPrefix, "*")}));
    for (const auto& [commit, ref] : refs)
      branches.emplace(absl::StripPrefix(ref, "refs/heads/"));
    return branches;
  }
  ASSIGN_OR_RETURN(const std::vector<Pull> pulls,
                   gateway.open_forge(location, {})->ListOpenPulls());
  for (const Pull& pull : pulls) {
    if (!pull.from_fork) branches.insert(pull.head_branch);
  }
  return branches;
}

// Learns from a subject's tasks, newest first, which keys were decided on.
class Decisions {
 public:
  explicit Decisions(const Gateway& gateway) : gateway_(gateway) {}

  absl::Status Add(TaskReader& task) {
    if (!IsDecided(task.trail())) return NoteRepeat(task);
    ASSIGN_OR_RETURN(ProposedKeys proposed, ProposedKeys::Read(task));
    // An erased task has no keys left, but one that repeated it has the same.
    if (proposed.keys.empty()) proposed = repeats_[task.task_id()];
    ASSIGN_OR_RETURN(const bool is_judged, proposed.keys.size() > 1
                                               ? IsOpen(task, proposed.repo)
                                               : true);
    for (const std::string& key : proposed.keys) is_judged_[key] |= is_judged;
    return absl::OkStatus();
  }

  // False for a key that was only ever turned down along with others.
  const std::map<std::string, bool>& is_judged() const { return is_judged_; }

 private:
  absl::Status NoteRepeat(TaskReader& task) {
    ASSIGN_OR_RETURN(
        const std::string why,
        task.Blob(task.trail().proposal()->commit.proposal().withheld()));
    const std::optional<Repeat> repeat = Repeat::Parse(why);
    if (!repeat) return absl::OkStatus();
    ProposedKeys& proposed = repeats_[repeat->task_id];
    if (proposed.keys.empty()) {
      ASSIGN_OR_RETURN(proposed, ProposedKeys::Read(task));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<bool> IsOpen(const TaskReader& task, const std::string& repo) {
    if (task.trail().rejection() != nullptr) return false;
    if (task.trail().delivered() != v1::PublicationResult::OUTCOME_PUBLISHED)
      return true;
    if (!open_) {
      // Listing a remote needs no clone, so it is no matter that this is gone.
      auto listed = ListOpenBranches(
          gateway_, gateway_.sources.CloneOf(task.task_id()), repo);
      if (!listed.ok()) {
        return Invalid("repo: its open proposals cannot be listed: ",
                       listed.status().message());
      }
      open_ = *std::move(listed);
    }
    return open_->contains(kBranchPrefix + task.task_id());
  }

  const Gateway& gateway_;
  std::map<std::string, bool> is_judged_;
  // By the task that was repeated.
  std::map<std::string, ProposedKeys> repeats_;
  std::optional<std::set<std::string>> open_;
};

// The same for two patches that add and remove the same lines, wherever in a
// file they do it.
std::string ChangedLines(const std::string& patch) {
  Hasher hasher;
  for (const DiffFile& file : ParseDiff(patch)) {
    hasher.Add(absl::StrCat(file.old_path, "\n", file.path, "\n",
                            file.binary.value_or("")));
    for (const DiffLine& line : file.lines) {
      if (line.mark != ' ') hasher.Add(line.mark + line.text + "\n");
    }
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
absl::StatusOr<bool> IsSameChange(const TaskRepo& repo,
                                  const Candidate& candidate,
                                  const v1::Change& earlier) {
  absl::StatusOr<std::string> found = FetchCommit(
      repo.clone, repo.location.remote, earlier.base(), repo.max_bytes);
  if (found.ok())
    found = Rebase(repo.clone, candidate.base, candidate.tree, earlier.base());
  if (absl::IsResourceExhausted(found.status())) return found.status();
  return found.ok() && *found == earlier.tree();
}

}  // namespace

std::string Repeat::ToString() const {
  return absl::StrCat(kRepeatPrefix, task_id);
}

std::optional<Repeat> Repeat::Parse(absl::string_view withheld) {
  if (!absl::ConsumePrefix(&withheld, kRepeatPrefix)) return std::nullopt;
  return Repeat{std::string(withheld)};
}

absl::Status AddDeclinedKeys(const Gateway& gateway, const std::string& subject,
                             v1::RepoSettings& settings) {
  Decisions decisions(gateway);
  RETURN_IF_ERROR(VisitEarlier(
      gateway, subject, [&](TaskReader& task) { return decisions.Add(task); }));
  for (const auto& [key, judged] : decisions.is_judged()) {
    settings.add_declined(key);
    if (!judged) settings.add_rejected_together(key);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> FindSameChange(const Gateway& gateway,
                                           const std::string& subject,
                                           const TaskRepo& repo,
                                           const Candidate& candidate) {
  const std::string lines = ChangedLines(candidate.patch);
  const uint64_t size = candidate.patch.size();
  std::string same;
  std::vector<Earlier> alike;
  const auto visit = [&](TaskReader& task) -> absl::Status {
    const v1::ProposalRecord& record =
        task.trail().proposal()->commit.proposal();
    if (!same.empty() || !IsDecided(task.trail()) || !record.has_patch())
      return absl::OkStatus();
    if (record.change().base() == candidate.base) {
      if (record.change().tree() == candidate.tree) same = task.task_id();
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const std::optional<std::string> patch,
                     task.BlobIfKept(record.patch()));
    // Of an erased patch only the size is left, which its context can change.
    const uint64_t apart = std::max(size, record.patch().size()) -
                           std::min(size, record.patch().size());
    if (patch ? ChangedLines(*patch) == lines : apart <= size / 2)
      alike.push_back({task.task_id(), record.change(), apart});
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(VisitEarlier(gateway, subject, visit));
  std::ranges::stable_sort(alike, {}, &Earlier::distance);
  for (size_t i = 0; same.empty() && i < std::min(alike.size(), kMaxCompared);
       ++i) {
    ASSIGN_OR_RETURN(const bool is_same,
                     IsSameChange(repo, candidate, alike[i].change));
    if (is_same) same = alike[i].task_id;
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
