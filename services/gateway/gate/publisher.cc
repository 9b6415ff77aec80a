#include "services/gateway/gate/publisher.h"

#include "absl/strings/match.h"
#include "lib/base/status.h"
#include "lib/provenance/approval.h"
#include "lib/provenance/fault.h"
#include "services/gateway/config/config.h"
#include "services/gateway/forge/forge.h"
#include "services/gateway/gate/outgoing.h"
#include "services/gateway/repo/trees.h"
#include "services/gateway/repo/workplace.h"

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
  Publisher(const Gateway& gateway, TaskReader& task, std::stop_token stop)
      : gateway_(gateway),
        task_(task),
        stop_(std::move(stop)),
        approval_(task.trail().approval()->commit),
        change_(approval_.approval().change()) {}

  absl::StatusOr<Delivery> Try() {
    RETURN_IF_ERROR(CheckApproval());
    ASSIGN_OR_RETURN(const Workplace place, Workplace::Open(gateway_, task_));
    ASSIGN_OR_RETURN(const auto text,
                     task_.BlobAs<v1::Outgoing>(change_.content()));
    return change_.tree().empty() ? SendReview(place, text)
                                  : SendPatch(place, text);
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
      return Precondition("gateway.toml demands a signed approval");
    }
    return absl::OkStatus();
  }

  // A gateway that stalled since it last looked must not write what another has
  // written meanwhile.
  absl::Status CheckStillOurs() const {
    RETURN_IF_ERROR(gateway_.Lease(task_.task_id()).status());
    ASSIGN_OR_RETURN(const TaskReader now, gateway_.Read(task_.task_id()));
    return now.trail().head().id == task_.trail().head().id
               ? absl::OkStatus()
               : Precondition("another gateway has taken the task over");
  }

  absl::StatusOr<std::optional<Delivery>> FindReview(
      Forge& forge, const v1::Destination& destination) const {
    ASSIGN_OR_RETURN(const Letter letter, Letter::Read(task_));
    const std::string url = forge.UrlOf(destination.pull_request());
    ASSIGN_OR_RETURN(const std::vector<std::string> bodies,
                     forge.OwnReviews(destination.pull_request()));
    std::optional<Delivery> found;
    for (const std::string& body : bodies) {
      if (!absl::StrContains(body, letter.marker)) continue;
      if (absl::StrContains(body, task_.trail().ReceiptHash()))
        return Delivery{Result::OUTCOME_PUBLISHED, url};
      found = Delivery{Result::OUTCOME_DUPLICATE, url};
    }
    return found;
  }

  absl::StatusOr<Delivery> SendReview(const Workplace& place,
                                      const v1::Outgoing& text) {
    const std::unique_ptr<Forge> forge = Forge::For(place.location, stop_);
    const uint64_t number = place.destination.pull_request();
    ASSIGN_OR_RETURN(std::optional<Delivery> found,
                     FindReview(*forge, place.destination));
    if (found) return *std::move(found);
    RETURN_IF_ERROR(unanswered_);
    ASSIGN_OR_RETURN(const Pull pull, forge->GetPull(number));
    if (!pull.open) {
      return Delivery{Result::OUTCOME_STALE,
                      "the review is stale: the pull request is closed"};
    }
    if (pull.head != change_.base()) {
      return Delivery{
          Result::OUTCOME_STALE,
          absl::StrCat("the review is stale: it is of ", change_.base(),
                       ", and the head has moved to ", pull.head)};
    }
    RETURN_IF_ERROR(CheckStillOurs());
    const absl::Status posted = forge->PostReview(number, change_.base(), text);
    if (absl::IsUnavailable(posted)) unanswered_ = posted;
    RETURN_IF_ERROR(posted);
    ASSIGN_OR_RETURN(found, FindReview(*forge, place.destination));
    if (found) return *std::move(found);
    // Not worth another try by itself, which could post it twice.
    return Precondition("the forge took the review, and does not show it");
  }

  // "" if there is no such branch.
  static absl::StatusOr<std::string> TipOf(const Workplace& place,
                                           const std::string& branch) {
    const auto listed =
        place.clone.ListRemote(place.location.remote, {"refs/heads/" + branch});
    if (!listed.ok()) return Unavailable(listed.status().message());
    for (const auto& [commit, ref] : *listed) {
      if (ref == "refs/heads/" + branch) return commit;
    }
    return "";
  }

  // A push brings along all of the base's history, even what was purged since.
  absl::StatusOr<bool> IsBaseStillThere(const Workplace& place) const {
    std::vector<std::string> refs = {"refs/heads/" +
                                     place.destination.branch()};
    if (place.location.forge == v1::FORGE_UNSPECIFIED) {
      refs.insert(refs.end(),
                  {place.destination.head(), place.destination.base(), "HEAD"});
    }
    std::erase(refs, "");
    for (const std::string& ref : refs) {
      const absl::StatusOr<bool> found =
          IsInHistory(place.clone, place.location.remote, {ref, change_.base()},
                      place.max_bytes);
      if (!found.ok()) return Unavailable(found.status().message());
      if (*found) return true;
    }
    return false;
  }

  static absl::Status PushOnce(const Workplace& place,
                               const std::string& branch, std::string tip,
                               const std::string& commit) {
    absl::Status pushed;
    if (tip.empty()) {
      pushed = place.clone.CreateBranch(place.location.remote, branch, commit);
      ASSIGN_OR_RETURN(tip, TipOf(place, branch));
    }
    if (tip == commit) return absl::OkStatus();
    if (!tip.empty())
      return Precondition("the branch ", branch, " exists already, at ", tip);
    return Unavailable("the branch did not arrive: ", pushed.message());
  }

  absl::StatusOr<Delivery> SendPatch(const Workplace& place,
                                     const v1::Outgoing& text) const {
    ASSIGN_OR_RETURN(
        const std::string patch,
        task_.Blob(task_.trail().proposal()->commit.proposal().patch()));
    ASSIGN_OR_RETURN(const std::string tree,
                     ApplyPatch(place.clone, change_.base(), patch));
    if (tree != change_.tree() ||
        text.branch() != kBranchPrefix + task_.task_id()) {
      return Precondition("the patch does not make the tree that was approved");
    }
    ASSIGN_OR_RETURN(const std::string commit,
                     MakeCommit(place.clone, change_.base(), tree,
                                CommitMessage(text), approval_.time()));
    ASSIGN_OR_RETURN(const std::string tip, TipOf(place, text.branch()));
    ASSIGN_OR_RETURN(const bool may_push,
                     tip.empty() ? IsBaseStillThere(place) : true);
    if (!may_push) {
      return Delivery{
          Result::OUTCOME_STALE,
          absl::StrCat("the patch is stale: its base, ", change_.base(),
                       ", is no longer in the branch's history")};
    }
    RETURN_IF_ERROR(PushOnce(place, text.branch(), tip, commit));
    if (place.location.forge == v1::FORGE_UNSPECIFIED) {
      return Delivery{Result::OUTCOME_PUBLISHED,
                      absl::StrCat("the branch ", text.branch(), " of ",
                                   place.destination.repo()),
                      commit};
    }

    const std::unique_ptr<Forge> forge = Forge::For(place.location, stop_);
    const std::string& base = place.destination.branch();
    ASSIGN_OR_RETURN(std::optional<Pull> pull,
                     forge->FindPull(text.branch(), base));
    if (!pull) {
      RETURN_IF_ERROR(CheckStillOurs());
      RETURN_IF_ERROR(forge->OpenPull(text, base));
      ASSIGN_OR_RETURN(pull, forge->FindPull(text.branch(), base));
    }
    if (!pull) {
      return Unavailable(
          "the forge took the pull request, and does not show it");
    }
    return Delivery{Result::OUTCOME_PUBLISHED, forge->UrlOf(pull->number),
                    commit};
  }

  const Gateway& gateway_;
  TaskReader& task_;
  const std::stop_token stop_;
  const v1::Commit& approval_;
  const v1::Change& change_;

  // The forge may still be at work on that review, so later tries only look.
  absl::Status unanswered_;
};

}  // namespace

absl::StatusOr<Draft> Publish(const Gateway& gateway, TaskReader& task,
                              const std::stop_token& stop) {
  Publisher publisher(gateway, task, stop);
  absl::StatusOr<Delivery> tried = publisher.Try();
  // The pause lets a write that timed out show before it is looked for.
  for (int tries = 1; tries < kTries && IsTransient(tried.status()) &&
                      SleepFor(stop, std::chrono::seconds(tries));
       ++tries) {
    tried = publisher.Try();
  }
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
