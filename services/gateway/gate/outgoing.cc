#include "services/gateway/gate/outgoing.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "lib/base/defuse.h"
#include "lib/base/text.h"
#include "lib/git/diff.h"
#include "lib/provenance/approval.h"

namespace agentvault::gateway {
namespace {

// GitHub takes 65,536 bytes.
constexpr size_t kMaxBodyBytes = 60'000;
constexpr size_t kMaxCommentBytes = 8'000;
constexpr size_t kMaxTitleBytes = 120;
// More would bury a pull request, and meet a forge's rate limit.
constexpr int kMaxComments = 50;

std::string Fit(absl::string_view text, size_t max_bytes) {
  std::string safe = Defuse(absl::StripAsciiWhitespace(text));
  if (safe.size() <= max_bytes) return safe;
  while (Utf8Length(absl::string_view(safe).substr(max_bytes)) == 0)
    --max_bytes;
  return safe.substr(0, max_bytes) +
         "\n\n[Cut here. The task's record has the rest.]";
}

absl::Status Apply(const v1::Edits& edits, v1::Proposal& proposal) {
  if (edits.ByteSizeLong() > size_t{256} << 10)
    return Invalid("edits: are past the limit of 256 KiB");
  const auto check = [&proposal](uint32_t number) {
    if (number >= 1 && std::cmp_less_equal(number, proposal.findings_size()))
      return absl::OkStatus();
    return Invalid("edits: there is no finding ", number, "; the proposal has ",
                   proposal.findings_size());
  };
  if (edits.has_title()) proposal.set_title(edits.title());
  if (edits.has_summary()) proposal.set_summary(edits.summary());
  for (const v1::Edits::Reworded& reworded : edits.reworded()) {
    RETURN_IF_ERROR(check(reworded.finding()));
    proposal.mutable_findings(static_cast<int>(reworded.finding()) - 1)
        ->set_message(reworded.message());
  }
  for (const uint32_t number : edits.dropped()) RETURN_IF_ERROR(check(number));
  uint32_t number = 0;
  for (v1::Finding& finding : std::exchange(*proposal.mutable_findings(), {})) {
    if (std::ranges::count(edits.dropped(), ++number) == 0)
      *proposal.add_findings() = std::move(finding);
  }
  return absl::OkStatus();
}

std::string Describe(const v1::Finding& finding) {
  return absl::StrCat("**", NameOf(finding.severity()),
                      "**: ", finding.message());
}

// Returns those that have no line to stand on, as a list.
std::string PlaceFindings(const Letter& letter, v1::Outgoing& outgoing) {
  const Diff diff(letter.diff);
  std::string list;
  for (const v1::Finding& finding : letter.proposal.findings()) {
    const Diff::Place place = diff.Find(finding.path(), finding.line());
    if (place.line == nullptr || outgoing.comments_size() == kMaxComments) {
      absl::StrAppend(&list, "\n- `", OneLine(finding.path()), ":",
                      finding.line(), "` ", Describe(finding));
      continue;
    }
    v1::LineComment& comment = *outgoing.add_comments();
    comment.set_path(finding.path());
    comment.set_line(finding.line());
    comment.set_old_path(place.file->old_path);
    comment.set_old_line(place.line->old_number);
    comment.set_body(Fit(Describe(finding), kMaxCommentBytes));
  }
  return list;
}

std::string TitleOf(const Letter& letter) {
  absl::string_view title = absl::StripAsciiWhitespace(letter.proposal.title());
  if (title.empty()) title = absl::StripAsciiWhitespace(letter.task);
  return Defuse(
      OneLine(absl::StripAsciiWhitespace(title.substr(0, title.find('\n'))),
              kMaxTitleBytes));
}

}  // namespace

absl::StatusOr<Letter> Letter::Read(TaskReader& task) {
  const v1::Submission& submission = task.trail().submission();
  const v1::ProposalRecord& record = task.trail().proposal()->commit.proposal();
  Letter letter{.task_id = task.task_id(),
                .receipt_hash = task.trail().ReceiptHash()};
  ASSIGN_OR_RETURN(letter.task, task.Blob(submission.task()));
  ASSIGN_OR_RETURN(letter.proposal,
                   task.BlobAs<v1::Proposal>(record.content()));
  if (record.has_patch()) return letter;
  ASSIGN_OR_RETURN(letter.diff, task.Blob(submission.context()));
  ASSIGN_OR_RETURN(const auto destination,
                   task.BlobAs<v1::Destination>(record.change().destination()));
  // The same for every review that one chore makes of one commit, but half a
  // review must not keep a whole one away. A forge does not show it.
  letter.marker = absl::StrCat(
      "<!-- agent-vault ", submission.chore_name(), " ",
      destination.pull_request(), " ", submission.source().commit(),
      letter.proposal.cut_short().empty() ? "" : " partial", " -->");
  return letter;
}

absl::StatusOr<v1::Outgoing> Compose(Letter letter, const v1::Edits& edits) {
  RETURN_IF_ERROR(Apply(edits, letter.proposal));
  v1::Outgoing outgoing;
  std::string body = letter.proposal.summary();
  if (const std::string list = PlaceFindings(letter, outgoing); !list.empty())
    absl::StrAppend(&body, "\n\nFindings:\n", list);
  if (!letter.proposal.skipped().empty()) body += "\n\nNot examined:\n";
  for (const std::string& skipped : letter.proposal.skipped())
    absl::StrAppend(&body, "\n- ", skipped);
  body = Fit(body, kMaxBodyBytes);
  if (letter.marker.empty()) {
    outgoing.set_branch(kBranchPrefix + letter.task_id);
    outgoing.set_title(TitleOf(letter));
  } else {
    absl::StrAppend(&body, "\n\n", letter.marker);
  }
  outgoing.set_body(
      absl::StrCat(body, "\n\nAgent-Vault-Task: ", letter.task_id,
                   "\nAgent-Vault-Receipt: ", letter.receipt_hash));
  return outgoing;
}

}  // namespace agentvault::gateway
