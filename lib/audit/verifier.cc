#include "lib/audit/verifier.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/audit/anchor.h"
#include "lib/audit/commit_checker.h"
#include "lib/audit/continuity.h"
#include "lib/audit/diagnosis.h"
#include "lib/audit/entries.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/crypto/crypto.h"
#include "lib/record/fault.h"
#include "lib/tlog/known_checkpoints.h"
#include "lib/tlog/merkle.h"

namespace agentvault {
namespace {

using Detail = PageReader::Detail;

// One run of Verify. A verification error propagates as DataLoss.
class Verification {
 public:
  Verification(LogReader& log, const VerifyOptions& options)
      : log_(log),
        options_(options),
        anchor_(log, options.root_key),
        continuity_(log, anchor_, options, verdict_) {}

  absl::StatusOr<v1::Verdict> Run() && {
    absl::Status status = options_.task_id.empty() ? CheckRange() : CheckTask();
    if (!status.ok() && !absl::IsDataLoss(status)) return status;
    verdict_.set_ok(status.ok());
    if (const auto& root = anchor_.keys().root()) {
      verdict_.set_root_key(root->ToString());
    }
    if (status.ok()) {
      AddCaveats();
    } else {
      verdict_.clear_checks();
      *verdict_.mutable_fault() = FaultOf(status);
    }
    return std::move(verdict_);
  }

 private:
  absl::Status Begin() {
    RETURN_IF_ERROR(anchor_.Advance());
    verdict_.set_checkpoint(anchor_.note().text);
    return continuity_.Begin();
  }

  absl::Status CheckTask() {
    ASSIGN_OR_RETURN(const std::string task_id,
                     ResolveTaskId(log_, options_.task_id));
    if (!IsUuid(task_id) ||
        !absl::StartsWithIgnoreCase(task_id, options_.task_id)) {
      return absl::DataLossError("the ledger answered with another task");
    }
    verdict_.set_task_id(task_id);
    RETURN_IF_ERROR(Begin());
    ASSIGN_OR_RETURN(const Entries entries,
                     ListTopic(log_, task_id, 0, anchor_.checkpoint().size));
    if (entries.empty()) {
      return FaultAt(std::nullopt, v1::Fault::KIND_DELETED,
                     "the task has no commits");
    }
    RETURN_IF_ERROR(Explain(anchor_.Prove(anchor_.key_entries())));
    RETURN_IF_ERROR(Explain(anchor_.Prove(entries)));

    CommitChecker checker(log_, anchor_, options_, 0, verdict_);
    const std::vector<absl::StatusOr<Record>> records = OpenEntries(entries);
    for (int i = 0; i < entries.size(); ++i) {
      RETURN_IF_ERROR(records[i].status());
      if (records[i]->commit.task() != task_id) {
        return FaultIn(*records[i], v1::Fault::KIND_BROKEN_LINK,
                       "the commit is listed under another task");
      }
      RETURN_IF_ERROR(checker.Add(entries[i], *records[i]));
    }
    RETURN_IF_ERROR(checker.Finish());
    return continuity_.Finish(entries.rbegin()->position() + 1);
  }

  absl::Status CheckRange() {
    // The time is looked up first, so that the checkpoint covers the answer.
    const bool by_time = options_.time.ByteSizeLong() > 0;
    std::optional<v1::Range> asked = options_.range;
    if (by_time) {
      ASSIGN_OR_RETURN(asked, log_.FindRange(options_.time));
    }
    RETURN_IF_ERROR(Begin());
    const Checkpoint latest = anchor_.checkpoint();
    const uint64_t end = asked ? asked->end() : latest.size;
    uint64_t start = asked ? asked->start() : 0;
    if (end > latest.size || start > end) {
      return absl::DataLossError("the range is not within the checkpoint");
    }
    if (options_.since && options_.since->checkpoint.origin == latest.origin) {
      start = std::clamp(options_.since->checkpoint.size, start, end);
    }
    verdict_.mutable_range()->set_start(start);
    verdict_.mutable_range()->set_end(end);
    verdict_.set_quick(options_.quick);

    CommitChecker checker(log_, anchor_, options_, start, verdict_);
    RETURN_IF_ERROR(options_.quick
                        ? Explain(Walk(start, end, Detail::kLeafHashes))
                        : Walk(start, end, Detail::kRecords, &checker));
    RETURN_IF_ERROR(Explain(anchor_.Prove(anchor_.key_entries())));
    RETURN_IF_ERROR(checker.Finish());
    if (options_.quick) verdict_.set_commits(end - start);
    if (by_time) RETURN_IF_ERROR(CheckTimeIsCovered(latest.size));
    return continuity_.Finish(end);
  }

  // Shows that exactly these commits fill the range in the signed tree.
  absl::Status Walk(uint64_t start, uint64_t end, Detail detail,
                    CommitChecker* checker = nullptr) {
    if (start == end) return absl::OkStatus();
    const Checkpoint latest = anchor_.checkpoint();
    ASSIGN_OR_RETURN(merkle::Frontier tree, TreeBefore(start));
    continuity_.Observe(tree);
    PageReader pages(log_, start, end, detail);
    std::string last_leaf;
    std::string root_before_last;
    while (tree.size() < end) {
      ASSIGN_OR_RETURN(const Page page, pages.Next());
      if (page.entries.empty()) return ExplainGap(log_, anchor_, tree.size());
      for (int i = 0; i < page.entries.size(); ++i) {
        const v1::LogEntry& entry = page.entries[i];
        if (entry.position() != tree.size()) {
          return ExplainGap(log_, anchor_, tree.size());
        }
        if (entry.position() == start) {
          verdict_.mutable_time()->set_from(TimeIn(entry));
        }
        if (entry.position() + 1 == end) {
          verdict_.mutable_time()->set_until(TimeIn(entry));
          root_before_last = tree.Root();
        }
        last_leaf = page.leaf_hashes[i];
        RETURN_IF_ERROR(
            CheckStoredHashes(log_, anchor_, entry, tree.Append(last_leaf)));
        continuity_.Observe(tree);
        if (checker == nullptr) continue;
        RETURN_IF_ERROR(page.records[i].status());
        RETURN_IF_ERROR(checker->Add(entry, *page.records[i]));
      }
      if (checker != nullptr) RETURN_IF_ERROR(checker->Flush());
      if (options_.on_progress) {
        RETURN_IF_ERROR(options_.on_progress(tree.size() - start, end - start));
      }
    }

    bool whole = tree.Root() == latest.root;
    if (end < latest.size) {
      // The last leaf's proof passes through the hashes of all before it.
      ASSIGN_OR_RETURN(const merkle::Hashes proof, anchor_.ProofOf(end - 1));
      const auto before = merkle::Frontier::Before(end - 1, latest.size, proof);
      whole = before.ok() && before->Root() == root_before_last &&
              merkle::VerifyInclusion(end - 1, latest.size, last_leaf, proof,
                                      latest.root);
    }
    if (whole) return absl::OkStatus();
    return FaultAt(
        std::nullopt, v1::Fault::KIND_TREE_MISMATCH,
        "the commits do not hash to the signed checkpoint's Merkle root");
  }

  absl::StatusOr<merkle::Frontier> TreeBefore(uint64_t position) {
    if (position == 0) return merkle::Frontier();
    ASSIGN_OR_RETURN(merkle::Hashes proof, anchor_.ProofOf(position));
    absl::StatusOr<merkle::Frontier> tree = merkle::Frontier::Before(
        position, anchor_.checkpoint().size, std::move(proof));
    if (tree.ok()) return tree;
    return FaultAt(position, v1::Fault::KIND_TREE_MISMATCH,
                   tree.status().message());
  }

  static std::string TimeIn(const v1::LogEntry& entry) {
    return DecodeCommit(entry.commit(), 0).value_or(Record()).commit.time();
  }

  // After a hash mismatch, reads the whole log to report what changed and
  // where.
  absl::Status Explain(const absl::Status& status) {
    if (status.ok() ||
        FaultOf(status).kind() != v1::Fault::KIND_TREE_MISMATCH) {
      return status;
    }
    const absl::Status walked =
        Walk(0, anchor_.checkpoint().size, Detail::kStoredHashes);
    return absl::IsDataLoss(walked) && FaultOf(walked).has_position() ? walked
                                                                      : status;
  }

  // The ledger chose the positions, so they must reach past the times asked
  // for.
  absl::Status CheckTimeIsCovered(uint64_t size) const {
    const auto time = [](const std::string& text, absl::Time otherwise) {
      return ParseTimestamp(text).value_or(otherwise);
    };
    const absl::Time from = time(options_.time.from(), absl::InfinitePast());
    const absl::Time until =
        time(options_.time.until(), absl::InfiniteFuture());
    const bool early = verdict_.range().start() == 0 || options_.since ||
                       time(verdict_.time().from(), from) < from;
    const bool late =
        verdict_.range().end() == size ||
        time(verdict_.time().until(), absl::InfinitePast()) >= until;
    if (early && late) return absl::OkStatus();
    if (early) {
      return Unavailable(
          "the log gained commits in that time range during the check; try "
          "again");
    }
    return FaultAt(verdict_.range().start(), v1::Fault::KIND_DELETED,
                   "the ledger omitted the start of the requested time range");
  }

  void AddCaveats() {
    const v1::Range& range = verdict_.range();
    if (!options_.root_key) {
      verdict_.add_caveats(
          "No root key was pinned, so this does not show whose log it is.");
    }
    if (range.start() > 0) {
      verdict_.add_caveats(absl::StrCat("History was skipped: the first ",
                                        Plural(range.start(), "commit"),
                                        " were not read again."));
    }
    if (verdict_.quick()) {
      verdict_.add_caveats(
          "A quick check reads hashes only: no commit's signature, role, link "
          "or blob.");
    }
    if (verdict_.blobs_withheld() > 0) {
      verdict_.add_caveats(
          "Blobs were withheld, so their content was not checked.");
    }
    for (const auto& [key, grant] : anchor_.keys().grants()) {
      if (!grant.revoked) continue;
      verdict_.add_caveats(absl::StrCat(
          "The ", NameOf(grant.role), " key that signed from position ",
          grant.first, " to ", grant.last,
          " was revoked, and may have been compromised before that."));
    }
  }

  LogReader& log_;
  const VerifyOptions& options_;
  v1::Verdict verdict_;
  Anchor anchor_;
  Continuity continuity_;
};

}  // namespace

absl::StatusOr<v1::Verdict> Verify(LogReader& log,
                                   const VerifyOptions& options) {
  const bool has_time = options.time.ByteSizeLong() > 0;
  if (!options.task_id.empty() && has_time) {
    return Invalid("give either a task or a time range, not both");
  }
  return Verification(log, options).Run();
}

absl::StatusOr<VerifyOptions> OptionsFor(const v1::VerifyRequest& request) {
  constexpr int kMaxWitnesses = 16;
  VerifyOptions options;
  options.task_id = request.task_id();
  options.time = request.time();
  options.quick = request.quick();
  options.accepts_loss = [accepted = request.accept_loss()](
                             const std::string&, const v1::Loss& loss) {
    return LostRange(loss) == accepted;
  };
  const auto named = [](const char* field, const auto& parsed) {
    return parsed.ok() ? parsed : Annotate(parsed.status(), field);
  };
  if (!request.checkpoint().empty()) {
    ASSIGN_OR_RETURN(
        options.kept.emplace_back(),
        named("checkpoint", CheckpointNote::Parse(request.checkpoint())));
  }
  if (!request.since().empty()) {
    ASSIGN_OR_RETURN(options.since,
                     named("since", CheckpointNote::Parse(request.since())));
  }
  if (!request.root_key().empty()) {
    ASSIGN_OR_RETURN(options.root_key,
                     named("root_key", VerifierKey::Parse(request.root_key())));
  }
  if (request.witnesses_size() > kMaxWitnesses) {
    return Invalid("witnesses: the number of witnesses exceeds the limit of ",
                   kMaxWitnesses);
  }
  for (const std::string& text : request.witnesses()) {
    ASSIGN_OR_RETURN(
        VerifierKey key,
        named("witnesses",
              VerifierKey::Parse(text, VerifierKey::Type::kWitness)));
    options.witnesses.push_back(std::move(key));
  }
  return options;
}

}  // namespace agentvault
