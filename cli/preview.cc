#include "cli/preview.h"

#include "cli/task_text.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/record/approval.h"
#include "lib/record/commit.h"

namespace agentvault::cli {

absl::Status CheckPreview(const v1::Task& task,
                          const v1::PreviewResponse& preview) {
  v1::Blob text;
  ASSIGN_OR_RETURN(*text.mutable_salt(), DecodeBase64(preview.salt()));
  text.set_content(ToStoredJson(preview.outgoing()));
  if (BlobMatches(text, preview.change().content()) &&
      preview.change().base() == task.commit() &&
      preview.digest() ==
          HashId({ApprovalStatement(task.task_id(), preview.head(),
                                    preview.change())})) {
    return absl::OkStatus();
  }
  return absl::DataLossError(
      "the gateway's preview does not match the digest that it asks you to "
      "approve");
}

std::string DescribePreview(const v1::Task& task,
                            const v1::PreviewResponse& preview) {
  const v1::Outgoing& outgoing = preview.outgoing();
  const v1::Destination& to = task.destination();
  std::string text =
      DescribeIncomplete(task.proposal()) + DescribeAudit(task.audit());
  for (const v1::Block& block : task.blocks())
    text += DescribeBlock(block) + "\n";
  if (outgoing.branch().empty()) {
    absl::StrAppend(&text, "\nA review of ", task.commit(), ", on ",
                    OneLine(to.named()), ":\n", Quote(outgoing.body()));
  } else {
    absl::StrAppend(&text, DescribePatch(task), "\nThe new branch ",
                    OneLine(outgoing.branch()), " of ", OneLine(to.repo()),
                    ",\nfrom ", task.commit(), " on ", OneLine(to.branch()),
                    ", with the tree ", OneLine(preview.change().tree()), ":\n",
                    Quote(CommitMessage(outgoing)));
  }
  for (const v1::LineComment& comment : outgoing.comments()) {
    absl::StrAppend(&text, "\nOn ", OneLine(comment.path()), ":",
                    comment.line(), ":\n", Quote(comment.body()));
  }
  return absl::StrCat(text, "\nDigest: ", preview.digest(), "\n");
}

}  // namespace agentvault::cli
