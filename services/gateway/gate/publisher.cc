#include "services/gateway/gate/publisher.h"

#include <algorithm>

#include "lib/base/status.h"
#include "lib/record/approval.h"
#include "lib/record/fault.h"
#include "services/gateway/config/config.h"
#include "services/gateway/forge/forge.h"
#include "services/gateway/forge/marker.h"
#include "services/gateway/gate/task_repo.h"
#include "services/gateway/gate/write_journal.h"
#include "services/gateway/repo/trees.h"

namespace agentvault::gateway {
namespace {

using Result = v1::PublicationResult;

constexpr int kTries = 4;

struct Delivery {
  Result::Outcome outcome;
  std::string detail;
  std::string commit = {};
};

class Publisher {
 public:
  Publisher(const Gateway& gateway, TaskReader& task, WriteJournal& journal,
            std::stop_token stop)
      : gateway_(gateway),
        task_(task),
        journal_(journal),
        stop_(std::move(stop)),
        approval_(task.trail().approval()->commit),
        change_(approval_.approval().change()) {}

  absl::StatusOr<Delivery> Try() const {
    RETURN_IF_ERROR(CheckApproval());
    ASSIGN_OR_RETURN(const TaskRepo repo, TaskRepo::Open(gateway_, task_));
    ASSIGN_OR_RETURN(const auto text,
                     task_.BlobAs<v1::Outgoing>(change_.content()));
    return change_.tree().empty() ? SendReview(repo, text)
                                  : SendPatch(repo, text);
  }

 private:
  // The trail's rules have tied the publication to the approval, and that to
  // the proposal. This checks the signatures under them, and the rest.
  absl::Status CheckApproval() const {
    ASSIGN_OR_RETURN(const v1::Verdict verdict,
                     gateway_.Verify(task_.task_id()));
    if (!verdict.ok()) {
      return Precondition("the task does not verify: ",
                          DescribeFault(verdict.fault()));
    }
    const Trail& trail = task_.trail();
    const v1::Source& source = trail.submission().source();
    if (verdict.receipt_hash() != trail.ReceiptHash() ||
        verdict.commits() < trail.records().size() ||
        change_.base() != source.commit() ||
        change_.destination().hash() != source.destination().hash()) {
      return Precondition(
          "the approval is not for this task's commit and destination");
    }
    ASSIGN_OR_RETURN(const ConfigFile config, LoadConfig(gateway_.settings));
    if (config.approval().require_signature() &&
        !approval_.approval().has_signature()) {
      return Precondition("gateway.toml requires a signed approval");
    }
    return absl::OkStatus();
  }

  std::unique_ptr<Forge> OpenForge(const TaskRepo& repo) const {
    return gateway_.open_forge(
        repo.location, {stop_, [this] { return journal_.CheckStillOurs(); }});
  }

  static absl::StatusOr<std::optional<Delivery>> FindReview(
      Forge& forge, uint64_t number, const v1::Outgoing& text) {
    const std::optional<SignOff> own = SignOff::Of(text.body());
    if (!own) return Precondition("the approved review has no marker");
    const std::string url = forge.UrlOf(number);
    ASSIGN_OR_RETURN(const std::vector<std::string> bodies,
                     forge.OwnReviews(number));
    std::vector<SignOff> posted;
    for (const std::string& body : bodies) {
      const std::optional<SignOff> end = SignOff::Of(body);
      if (!end) continue;
      if (end->marker == own->marker && end->receipt_hash == own->receipt_hash)
        return Delivery{Result::OUTCOME_PUBLISHED, url};
      posted.push_back(*end);
    }
    if (!own->IsCoveredBy(posted)) return std::nullopt;
    return Delivery{Result::OUTCOME_DUPLICATE, url};
  }

  absl::StatusOr<Delivery> SendReview(const TaskRepo& repo,
                                      const v1::Outgoing& text) const {
    const std::unique_ptr<Forge> forge = OpenForge(repo);
    const uint64_t number = repo.destination.pull_request();
    RETURN_IF_ERROR(journal_.CheckTurn(repo.destination));
    ASSIGN_OR_RETURN(std::optional<Delivery> found,
                     FindReview(*forge, number, text));
    if (found) return *std::move(found);
    ASSIGN_OR_RETURN(const Pull pull, forge->GetPull(number));
    // A write that is on its way may yet complete the review.
    if ((!pull.open || pull.head != change_.base()) && journal_.IsWaiting())
      return journal_.unsettled();
    if (!pull.open) {
      return Delivery{Result::OUTCOME_STALE,
                      "the review is stale: the pull request is closed"};
    }
    if (pull.head != change_.base()) {
      return Delivery{
          Result::OUTCOME_STALE,
          absl::StrCat("the review is stale: it covers commit ", change_.base(),
                       ", and the pull request's head has moved to ",
                       pull.head)};
    }
    ASSIGN_OR_RETURN(const std::vector<ForgeWrite> writes,
                     forge->PlanReview(number, change_.base(), text));
    RETURN_IF_ERROR(journal_.Send(writes));
    ASSIGN_OR_RETURN(found, FindReview(*forge, number, text));
    if (found) return *std::move(found);
    return journal_.unsettled();
  }

  // "" if there is no such branch.
  static absl::StatusOr<std::string> TipOf(const TaskRepo& repo,
                                           const std::string& branch) {
    const auto listed =
        repo.clone.ListRemote(repo.location.remote, {"refs/heads/" + branch});
    if (!listed.ok()) return AsTransient(listed.status());
    for (const auto& [commit, ref] : *listed) {
      if (ref == "refs/heads/" + branch) return commit;
    }
    return "";
  }

  // A push brings along all of the base's history, even what was purged since.
  absl::StatusOr<bool> IsBaseStillThere(const TaskRepo& repo) const {
    std::vector<std::string> refs = {"refs/heads/" + repo.destination.branch()};
    if (repo.location.forge == v1::FORGE_UNSPECIFIED) {
      refs.insert(refs.end(),
                  {repo.destination.head(), repo.destination.base(), "HEAD"});
    }
    std::erase(refs, "");
    for (const std::string& ref : refs) {
      const absl::StatusOr<bool> found =
          IsInHistory(repo.clone, repo.location.remote, {ref, change_.base()},
                      repo.max_bytes);
      if (!found.ok()) return AsTransient(found.status());
      if (*found) return true;
    }
    return false;
  }

  static absl::Status PushOnce(const TaskRepo& repo, const std::string& branch,
                               std::string tip, const std::string& commit) {
    absl::Status pushed;
    if (tip.empty()) {
      pushed = repo.clone.CreateBranch(repo.location.remote, branch, commit);
      ASSIGN_OR_RETURN(tip, TipOf(repo, branch));
    }
    if (tip == commit) return absl::OkStatus();
    if (!tip.empty())
      return Precondition("the branch ", branch, " exists already, at ", tip);
    if (absl::IsResourceExhausted(pushed)) return pushed;
    return Unavailable("the branch was not pushed: ", pushed.message());
  }

  absl::StatusOr<Delivery> SendPatch(const TaskRepo& repo,
                                     const v1::Outgoing& text) const {
    ASSIGN_OR_RETURN(
        const std::string patch,
        task_.Blob(task_.trail().proposal()->commit.proposal().patch()));
    ASSIGN_OR_RETURN(const std::string tree,
                     ApplyPatch(repo.clone, change_.base(), patch));
    if (tree != change_.tree() ||
        text.branch() != kBranchPrefix + task_.task_id()) {
      return Precondition(
          "the patch does not produce the tree that was approved");
    }
    ASSIGN_OR_RETURN(const std::string commit,
                     MakeCommit(repo.clone, change_.base(), tree,
                                CommitMessage(text), approval_.time()));
    ASSIGN_OR_RETURN(const std::string tip, TipOf(repo, text.branch()));
    const std::string& base = repo.destination.branch();
    const std::unique_ptr<Forge> forge =
        repo.location.forge == v1::FORGE_UNSPECIFIED ? nullptr
                                                     : OpenForge(repo);
    std::optional<Pull> pull;
    if (forge) {
      ASSIGN_OR_RETURN(pull, forge->FindPull(text.branch(), base));
    }
    // It was merged or closed since, and its branch must not come back.
    if (pull && !pull->open && tip.empty()) {
      return Delivery{Result::OUTCOME_PUBLISHED, forge->UrlOf(pull->number),
                      commit};
    }
    ASSIGN_OR_RETURN(const bool may_push,
                     tip.empty() ? IsBaseStillThere(repo) : true);
    if (!may_push) {
      return Delivery{
          Result::OUTCOME_STALE,
          absl::StrCat("the patch is stale: its base, ", change_.base(),
                       ", is no longer in the branch's history")};
    }
    RETURN_IF_ERROR(journal_.CheckStillOurs());
    RETURN_IF_ERROR(PushOnce(repo, text.branch(), tip, commit));
    if (!forge) {
      return Delivery{Result::OUTCOME_PUBLISHED,
                      absl::StrCat("the branch ", text.branch(), " of ",
                                   repo.destination.repo()),
                      commit};
    }

    if (!pull) {
      RETURN_IF_ERROR(journal_.Send(
          {{.send = [&] { return forge->OpenPull(text, base); }}}));
      ASSIGN_OR_RETURN(pull, forge->FindPull(text.branch(), base));
    }
    if (!pull) return journal_.unsettled();
    return Delivery{Result::OUTCOME_PUBLISHED, forge->UrlOf(pull->number),
                    commit};
  }

  const Gateway& gateway_;
  TaskReader& task_;
  WriteJournal& journal_;
  const std::stop_token stop_;
  const v1::Commit& approval_;
  const v1::Change& change_;
};

}  // namespace

absl::StatusOr<Draft> Publish(const Gateway& gateway, TaskReader& task,
                              const std::stop_token& stop) {
  WriteJournal journal(gateway, task, stop);
  const Publisher publisher(gateway, task, journal, stop);
  absl::StatusOr<Delivery> tried = publisher.Try();
  // The pause lets a write that got no answer show before it is looked for.
  for (int tries = 1, pause = 1; IsTransient(tried.status()); ++pause) {
    if (!journal.IsWaiting() && ++tries > kTries) break;
    if (!gateway.time.Sleep(stop, std::chrono::seconds(std::min(pause, 3))))
      break;
    tried = publisher.Try();
  }
  if (journal.overtaken() || absl::IsResourceExhausted(tried.status()))
    return tried.status();
  if (!tried.ok() && stop.stop_requested())
    return Unavailable("the gateway is stopping");
  // With the ledger down, work waits: that is no failure of the publication.
  if (!tried.ok()) RETURN_IF_ERROR(gateway.Lease(task.task_id()).status());
  const Delivery delivery = tried.value_or(
      Delivery{Result::OUTCOME_FAILED, std::string(tried.status().message())});
  Draft draft = OnHead(task, task.trail().publication());
  Result& result = *draft.commit().mutable_publication_result();
  result.set_outcome(delivery.outcome);
  result.set_commit(delivery.commit);
  *result.mutable_detail() = draft.AddBlob(delivery.detail);
  return draft;
}

}  // namespace agentvault::gateway
