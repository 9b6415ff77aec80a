#include "cli/audit/branches.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_split.h"
#include "cli/arguments.h"
#include "cli/audit/verdict_text.h"
#include "lib/audit/blob_checker.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/git/git.h"
#include "lib/record/approval.h"
#include "lib/record/fault.h"

namespace agentvault::cli {
namespace {

struct Tip {
  std::string commit;
  std::string tree;
  std::string parents;
  std::string ref;
};

// FailedPrecondition, with the reason, if it does not match.
absl::StatusOr<std::string> Match(LogReader& log, VerifyOptions options,
                                  const BareRepo& clone, const Tip& tip) {
  options.task_id = tip.ref.substr(tip.ref.rfind('/') + 1);
  Trail trail;
  options.on_record = [&trail](const Record& record, const v1::SignedCommit&) {
    return trail.Add(record);
  };
  const absl::StatusOr<v1::Verdict> verdict =
      IsUuid(options.task_id) ? Verify(log, options) : NotFound("");
  if (absl::IsNotFound(verdict.status()))
    return Precondition("the ledger has no such task");
  RETURN_IF_ERROR(verdict.status());
  if (!verdict->ok()) {
    return Precondition("its task does not verify: ",
                        DescribeFault(verdict->fault()));
  }
  if (trail.publication() == nullptr)
    return Precondition("its task was never approved and published");

  const v1::Approval& approval = trail.approval()->commit.approval();
  if (tip.parents != approval.change().base())
    return Precondition("it is not one commit on the approved base");
  if (tip.tree != approval.change().tree())
    return Precondition("its tree is not the approved one");
  // The id covers the message too, for a reader who may not see that.
  const std::string& published =
      trail.delivery() == nullptr
          ? ""
          : trail.delivery()->commit.publication_result().commit();
  if (!published.empty() && tip.commit != published)
    return Precondition("it is not the commit that was published");
  const absl::StatusOr<std::optional<std::string>> text =
      FetchBlob(log, options.task_id, approval.change().content());
  if (const auto outgoing =
          ParseJsonAs<v1::Outgoing>(text.value_or(std::nullopt).value_or(""));
      outgoing.ok()) {
    ASSIGN_OR_RETURN(const std::string object,
                     clone.Run({{"cat-file", "commit", tip.commit}}));
    if (object.substr(object.find("\n\n") + 2) != CommitMessage(*outgoing))
      return Precondition("its message is not the approved one");
  }
  return "approved by " + DescribeApprover(approval);
}

}  // namespace

absl::StatusOr<std::vector<BranchVerdict>> CheckBranches(
    LogReader& log, const VerifyOptions& trust, const std::string& repo) {
  std::error_code ignored;
  const BareRepo clone(std::filesystem::temp_directory_path(ignored) /
                       ("agent-vault-" + NewUuid()));
  const absl::Cleanup remove = [&clone] {
    RemoveTree(clone.directory()).IgnoreError();
  };
  RETURN_IF_ERROR(clone.Init());
  const GitRemote remote{
      RepositoryArgument(std::string(absl::StripPrefix(repo, "file://")))};
  const auto listed =
      clone.ListRemote(remote, {absl::StrCat(kBranchPrefix, "*")});
  if (!listed.ok()) {
    return Invalid("--repo: ", listed.status().message(),
                   "; for a private repository, give the path of a clone");
  }

  std::vector<BranchVerdict> verdicts;
  for (const auto& [commit, ref] : *listed) {
    if (!ref.starts_with("refs/heads/") && !ref.starts_with("refs/remotes/"))
      continue;
    RETURN_IF_ERROR(clone.Fetch(remote, {"--depth=2"}, {ref}, /*max_bytes=*/0));
    ASSIGN_OR_RETURN(
        const std::string line,
        clone.Run({{"log", "-1", "--format=%H/%T/%P/", "FETCH_HEAD"}}));
    const std::vector<std::string> ids = absl::StrSplit(line, '/');
    const absl::StatusOr<std::string> matched =
        Match(log, trust, clone, {ids.at(0), ids.at(1), ids.at(2), ref});
    if (!matched.ok() && !absl::IsFailedPrecondition(matched.status()))
      return matched.status();
    verdicts.push_back(
        {ref.substr(ref.find('/', 5) + 1), matched.ok(),
         matched.value_or(std::string(matched.status().message()))});
  }
  return verdicts;
}

}  // namespace agentvault::cli
