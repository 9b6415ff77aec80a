#include "lib/receipt/statement.h"

#include <optional>

#include "absl/strings/strip.h"
#include "lib/audit/blob_checker.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/crypto/crypto.h"

namespace agentvault {
namespace {

Json Subject(const std::string& name, absl::string_view hash) {
  return {{"name", name},
          {"digest",
           {{"sha256", std::string(absl::StripPrefix(hash, "sha256:"))}}}};
}

}  // namespace

absl::Status StatementBuilder::Add(const Record& record) {
  last_commit_ = record.id;
  if (!record.commit.has_proposal()) return absl::OkStatus();
  const v1::ProposalRecord& proposal = record.commit.proposal();
  RETURN_IF_ERROR(AddSubject(record.commit.task(), "proposal", ".json",
                             proposal.content()));
  return proposal.has_patch() ? AddSubject(record.commit.task(), "patch",
                                           ".diff", proposal.patch())
                              : absl::OkStatus();
}

absl::Status StatementBuilder::AddSubject(const std::string& task_id,
                                          const char* name,
                                          const char* extension,
                                          const v1::BlobRef& blob) {
  std::optional<std::string> text;
  if (content_ != v1::CONTENT_NONE) {
    ASSIGN_OR_RETURN(text, FetchBlob(log_, task_id, blob));
  }
  // The plain hash of what is left out would let a reader guess it.
  subjects_.push_back(
      Subject(absl::StrCat(task_id, "/", name, text ? extension : ".salted"),
              text ? HashId({*text}) : blob.hash()));
  return absl::OkStatus();
}

std::string StatementBuilder::Build(const v1::Verdict& verdict,
                                    const std::string& lines) const {
  v1::ReceiptPredicate predicate;
  predicate.set_checkpoint(verdict.checkpoint());
  predicate.set_task(verdict.task_id());
  if (verdict.has_range()) *predicate.mutable_range() = verdict.range();
  predicate.set_content(content_);
  predicate.set_commits(verdict.commits());
  predicate.set_evidence(verdict.evidence());
  predicate.set_lines(lines);
  return DumpJson(
      {{"_type", "https://in-toto.io/Statement/v1"},
       {"subject", subjects_.empty()
                       ? Json::array({Subject("last-commit", last_commit_)})
                       : subjects_},
       {"predicateType", "urn:agent-vault:receipt:v1"},
       {"predicate", ToCompactJson(predicate)}});
}

absl::StatusOr<v1::ReceiptPredicate> PredicateOf(absl::string_view statement) {
  ASSIGN_OR_RETURN(const Json json, ParseJson(statement));
  v1::ReceiptPredicate predicate;
  RETURN_IF_ERROR(MergeJson(Member(json, "predicate"), predicate));
  if (predicate.has_range() == !predicate.task().empty()) {
    return Invalid("a receipt must cover either a task or a range");
  }
  return predicate;
}

}  // namespace agentvault
