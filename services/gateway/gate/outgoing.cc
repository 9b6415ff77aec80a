#include "services/gateway/gate/outgoing.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "lib/base/text.h"
#include "lib/config/credentials.h"
#include "lib/git/diff.h"
#include "lib/markdown/code.h"
#include "lib/markdown/defuse.h"
#include "lib/record/approval.h"
#include "lib/report/checks_markdown.h"
#include "lib/report/trials_text.h"
#include "lib/task/checks.h"
#include "lib/task/proof.h"
#include "lib/task/proposal.h"
#include "services/gateway/forge/marker.h"
#include "services/gateway/gate/own_issues.h"

namespace agentvault::gateway {
namespace {

// GitHub takes 65,536 bytes in a body or a comment. Each part of the body has
// its own room, so that none can push another out.
constexpr size_t kMaxBodyBytes = 62'000;
constexpr size_t kMaxListBytes = 6'000;
constexpr size_t kMaxChecksBytes = 8'000;
constexpr size_t kMaxFindingsBytes = 24'000;
constexpr size_t kMaxListedFindingBytes = 4'000;
constexpr size_t kMaxEditBytes = 16'000;
constexpr size_t kMaxCommentBytes = 30'000;
constexpr size_t kMaxTitleBytes = 120;
// More would bury a pull request, and meet a forge's rate limit.
constexpr int kMaxComments = 50;

DefuseOptions OptionsFor(const Letter& letter) {
  return {.is_beside_checks = letter.guards_checks,
          .is_for_gitlab = letter.forge == v1::FORGE_GITLAB};
}

std::string Fit(absl::string_view text, size_t max_bytes,
                const DefuseOptions& options) {
  // Its first line may be indented code.
  while (absl::StartsWith(text, "\n")) text.remove_prefix(1);
  const std::string whole =
      MaskCredentials(absl::StripTrailingAsciiWhitespace(text));
  for (size_t room = max_bytes;; room = room * 3 / 4) {
    const absl::string_view kept = CutOutsideCode(whole, room);
    std::string safe = Defuse(kept, options);
    if (safe.size() > max_bytes) continue;
    if (kept.size() < whole.size())
      safe += "\n\n[Cut here. The task's record has the rest.]";
    return safe;
  }
}

absl::Status CheckEdit(const std::string& text, size_t max_bytes) {
  if (absl::StrContains(text, '\0'))
    return Invalid("edits: a text contains a NUL byte");
  if (text.size() <= max_bytes) return absl::OkStatus();
  return Invalid("edits: a text exceeds the limit of ", max_bytes, " bytes");
}

absl::Status CheckEdits(const v1::Edits& edits, const v1::Proposal& proposal) {
  if (edits.ByteSizeLong() > size_t{256} << 10)
    return Invalid("edits: together they exceed the limit of 256 KiB");
  const auto check = [&proposal](uint32_t number) {
    if (number >= 1 && std::cmp_less_equal(number, proposal.findings_size()))
      return absl::OkStatus();
    return Invalid("edits: there is no finding ", number, "; the proposal has ",
                   proposal.findings_size());
  };
  for (const v1::Edits::Reworded& reworded : edits.reworded()) {
    RETURN_IF_ERROR(check(reworded.finding()));
    RETURN_IF_ERROR(CheckEdit(reworded.message(), kMaxEditBytes));
  }
  for (const uint32_t number : edits.dropped()) RETURN_IF_ERROR(check(number));
  if (absl::StrContains(absl::StripAsciiWhitespace(edits.title()), '\n'))
    return Invalid("edits: a title must be one line");
  RETURN_IF_ERROR(CheckEdit(edits.title(), 250));
  return CheckEdit(edits.summary(), kMaxBodyBytes);
}

struct Remark {
  const v1::Finding* finding;
  // A person's words for it, or null.
  const std::string* reworded = nullptr;
};

// The reproduced ones and the tools' come first, so that a model's guesses
// cannot take their room.
std::vector<Remark> RemarksOf(const v1::Proposal& proposal,
                              const v1::Edits& edits) {
  std::vector<Remark> remarks;
  uint32_t number = 0;
  for (const v1::Finding& finding : proposal.findings()) {
    if (std::ranges::count(edits.dropped(), ++number) > 0) continue;
    remarks.push_back({&finding});
    for (const v1::Edits::Reworded& reworded : edits.reworded()) {
      if (reworded.finding() == number)
        remarks.back().reworded = &reworded.message();
    }
  }
  std::ranges::stable_partition(remarks, [](const Remark& remark) {
    return remark.finding->has_reproduction() ||
           remark.finding->rule() != "model";
  });
  return remarks;
}

std::string Describe(const Letter& letter, const Remark& remark,
                     const std::string& place, size_t max_bytes) {
  const absl::string_view message = absl::StripAsciiWhitespace(
      remark.reworded != nullptr ? *remark.reworded
                                 : remark.finding->message());
  const bool starts_with_fence =
      absl::StartsWith(message, "```") || absl::StartsWith(message, "~~~");
  const std::string head =
      absl::StrCat(place, "**", NameOf(remark.finding->severity()),
                   remark.finding->has_reproduction() ? ", reproduced" : "",
                   "**:", starts_with_fence ? "\n\n" : " ");
  if (remark.reworded == nullptr) {
    const std::string text = absl::StrCat(head, message);
    const std::string trials =
        TrialsInMarkdown(*remark.finding, /*is_on_its_line=*/place.empty());
    return Fit(trials.empty() ? text : CloseFence(text) + trials, max_bytes,
               OptionsFor(letter));
  }
  return CloseFence(absl::StrCat(Defuse(head), message));
}

// Returns those that have no line to stand on, a paragraph each.
std::string PlaceFindings(const Letter& letter, const v1::Edits& edits,
                          v1::Outgoing& outgoing) {
  const Diff diff(letter.diff);
  std::string listed;
  size_t unlisted = 0;
  for (const Remark& remark : RemarksOf(letter.proposal, edits)) {
    const v1::Finding& finding = *remark.finding;
    const Diff::Place place = diff.Find(finding.path(), finding.line());
    if (place.line != nullptr && outgoing.comments_size() < kMaxComments) {
      v1::LineComment& comment = *outgoing.add_comments();
      comment.set_path(finding.path());
      comment.set_line(finding.line());
      comment.set_old_path(place.file->old_path);
      comment.set_old_line(place.line->old_number);
      comment.set_body(Describe(letter, remark, "", kMaxCommentBytes));
    } else if (listed.size() < kMaxFindingsBytes) {
      const std::string path = absl::StrReplaceAll(
          OneLine(MaskCredentials(finding.path())), {{"`", "\\x60"}});
      absl::StrAppend(
          &listed, "\n\n",
          Describe(letter, remark,
                   absl::StrCat("`", path, ":", finding.line(), "` "),
                   kMaxListedFindingBytes));
    } else {
      ++unlisted;
    }
  }
  if (unlisted > 0) {
    absl::StrAppend(&listed, "\n\nThe task's record has ",
                    Plural(unlisted, "more finding"), ".");
  }
  return listed.empty() ? "" : "Findings:" + listed;
}

template <typename Lines>
std::string List(const Letter& letter, const char* heading,
                 const Lines& lines) {
  if (lines.empty()) return "";
  std::string text = absl::StrCat(heading, "\n");
  for (const std::string& line : lines)
    absl::StrAppend(&text, "\n- ", OneLine(MaskCredentials(line), 2000));
  return Fit(text, kMaxListBytes, OptionsFor(letter));
}

std::string ChecksOf(const Letter& letter) {
  DefuseOptions options = OptionsFor(letter);
  options.is_beside_checks = false;
  options.is_plain = true;
  return Fit(ChecksInMarkdown(letter.results.checks(), kMaxChecksBytes),
             kMaxChecksBytes, options);
}

// The marker, below a line that tells this review from others of its commit.
std::string MarkerOf(const Letter& letter, const v1::Edits& edits) {
  if (letter.marker.empty()) return "";
  std::vector<std::string> findings;
  for (const Remark& remark : RemarksOf(letter.proposal, edits)) {
    const v1::Finding& finding = *remark.finding;
    findings.push_back(MaskCredentials(
        absl::StrCat(finding.path(), ":", finding.line(), " ",
                     NameOf(finding.severity()), " ", finding.message())));
  }
  std::vector<std::string> gaps;
  for (const v1::Gap& gap : letter.proposal.incomplete()) {
    // The words for these differ from one run to the next.
    const bool is_stop = gap.reason() == v1::Gap::REASON_MODEL_FAILED ||
                         gap.reason() == v1::Gap::REASON_BUDGET ||
                         gap.reason() == v1::Gap::REASON_STOPPED;
    gaps.push_back(is_stop ? "stopped" : MaskCredentials(gap.detail()));
  }
  return absl::StrCat(ContentsLine(findings, gaps), "\n", letter.marker);
}

std::string TitleOf(const Letter& letter, DefuseOptions options) {
  absl::string_view title = absl::StripAsciiWhitespace(letter.proposal.title());
  if (title.empty()) title = absl::StripAsciiWhitespace(letter.task);
  title = absl::StripAsciiWhitespace(title.substr(0, title.find('\n')));
  options.is_title = true;
  options.is_beside_checks = false;
  return Defuse(OneLine(MaskCredentials(title), kMaxTitleBytes), options);
}

}  // namespace

absl::StatusOr<Letter> Letter::Read(TaskReader& task) {
  const v1::Submission& submission = task.trail().submission();
  const v1::ProposalRecord& record = task.trail().proposal()->commit.proposal();
  ASSIGN_OR_RETURN(const auto destination,
                   task.BlobAs<v1::Destination>(record.change().destination()));
  Letter letter{.task_id = task.task_id(),
                .repo = destination.repo(),
                .forge = destination.forge(),
                .receipt_hash = task.trail().ReceiptHash()};
  ASSIGN_OR_RETURN(letter.task, task.Blob(submission.task()));
  ASSIGN_OR_RETURN(letter.proposal, ReadProposal(task));
  letter.guards_checks = record.has_patch() && record.has_checks();
  if (record.has_patch() && submission.source().has_setup()) {
    ASSIGN_OR_RETURN(letter.results, ReadRecordedChecks(task));
    ASSIGN_OR_RETURN(const auto audit,
                     task.BlobAs<v1::AuditReport>(
                         task.trail().audit()->commit.audit().report()));
    letter.proof = ProofOf(letter.results, audit);
  }
  if (record.has_patch()) return letter;
  ASSIGN_OR_RETURN(letter.diff, task.Blob(submission.context()));
  // A forge does not show it.
  letter.marker = absl::StrCat(
      "<!-- agent-vault ", submission.chore_name(), " ",
      destination.pull_request(), " ", submission.source().commit(),
      letter.proposal.incomplete().empty() ? "" : " partial", " -->");
  return letter;
}

absl::StatusOr<v1::Outgoing> Compose(const Letter& letter,
                                     const v1::Edits& edits) {
  const v1::Proposal& proposal = letter.proposal;
  RETURN_IF_ERROR(CheckEdits(edits, proposal));
  DefuseOptions options = OptionsFor(letter);
  options.is_summary = true;
  options.may_close = [&letter](absl::string_view issues) {
    return AreOwnIssues(letter.task, letter.repo, issues);
  };
  std::vector<std::string> gaps;
  for (const v1::Gap& gap : proposal.incomplete()) gaps.push_back(gap.detail());

  v1::Outgoing outgoing;
  // The verdicts come before the summary, so that no markup in it can hide
  // them.
  constexpr size_t kSummary = 2;
  std::vector<std::string> parts = {
      List(letter, "**This result is incomplete.**", gaps),
      letter.proof ? Defuse(ProofInMarkdown(*letter.proof)) : "",
      /*summary=*/"",
      PlaceFindings(letter, edits, outgoing),
      ChecksOf(letter),
      List(letter, "Examined:", proposal.examined()),
      List(letter, "Not examined:", SkippedWithoutGap(proposal)),
      MarkerOf(letter, edits)};
  size_t room = kMaxBodyBytes;
  for (const std::string& part : parts) room -= part.size();
  if (edits.has_summary()) {
    RETURN_IF_ERROR(CheckEdit(edits.summary(), room));
    parts[kSummary] = CloseFence(absl::StripAsciiWhitespace(edits.summary()));
  } else {
    // Below a list, an indented line would be a part of it, and so be prose.
    parts[kSummary] = Fit(
        gaps.empty() ? proposal.summary() : "Summary:\n\n" + proposal.summary(),
        room, options);
  }
  parts.push_back(absl::StrCat("Agent-Vault-Task: ", letter.task_id,
                               "\nAgent-Vault-Receipt: ", letter.receipt_hash));
  std::erase(parts, "");
  outgoing.set_body(absl::StrJoin(parts, "\n\n"));
  if (letter.marker.empty()) {
    const std::string title(absl::StripAsciiWhitespace(edits.title()));
    outgoing.set_branch(kBranchPrefix + letter.task_id);
    outgoing.set_title(title.empty() ? TitleOf(letter, options) : title);
  }
  return outgoing;
}

}  // namespace agentvault::gateway
