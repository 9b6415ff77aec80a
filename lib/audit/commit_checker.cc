#include "lib/audit/commit_checker.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "lib/audit/entries.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/record/fault.h"
#include "lib/task/checks.h"

namespace agentvault {
namespace {

absl::uint128 Compact(const std::string& uuid) {
  absl::uint128 number = 0;
  return absl::SimpleHexAtoi(absl::StrReplaceAll(uuid, {{"-", ""}}), &number)
             ? number
             : 0;
}

}  // namespace

CommitChecker::CommitChecker(LogReader& log, Anchor& anchor,
                             const VerifyOptions& options, uint64_t start,
                             v1::Verdict& verdict)
    : log_(log),
      anchor_(anchor),
      options_(options),
      start_(start),
      verdict_(verdict),
      blobs_(log, anchor, options.content, verdict) {}

absl::Status CommitChecker::Add(const v1::LogEntry& entry,
                                const Record& record) {
  const v1::Commit& commit = record.commit;
  const bool about_keys = TopicOf(commit) == "keys";
  if (!commit.has_genesis()) RETURN_IF_ERROR(anchor_.keys().Check(record));
  if (about_keys && std::ranges::none_of(
                        anchor_.key_entries(), [&](const v1::LogEntry& listed) {
                          return listed.position() == entry.position() &&
                                 listed.commit().data() ==
                                     entry.commit().data();
                        })) {
    return FaultIn(record, v1::Fault::KIND_BROKEN_LINK,
                   "the ledger omits this commit from its list of key commits");
  }
  if (commit.task().empty()) {
    blobs_.Add(record, log_blobs_);
  } else {
    RETURN_IF_ERROR(AddToTask(record));
  }
  if (commit.has_erasure()) {
    RETURN_IF_ERROR(blobs_.Flush());
    RETURN_IF_ERROR(blobs_.Confirm(record));
  }
  verdict_.set_commits(verdict_.commits() + 1);
  if (commit.has_evidence()) verdict_.set_evidence(verdict_.evidence() + 1);
  return options_.on_record ? options_.on_record(record, entry.commit())
                            : absl::OkStatus();
}

absl::Status CommitChecker::AddToTask(const Record& record) {
  const std::string& task_id = record.commit.task();
  auto task = tasks_.find(task_id);
  if (task == tasks_.end()) {
    const bool closed = closed_.contains(Compact(task_id));
    // Retention erases many tasks at once, so their trails are not fetched.
    if (record.commit.has_erasure() && (closed || start_ > 0)) {
      return absl::OkStatus();
    }
    if (closed) {
      return FaultIn(record, v1::Fault::KIND_BROKEN_LINK, "the task has ended");
    }
    task = tasks_.try_emplace(task_id).first;
    if (!record.commit.has_submission()) {
      RETURN_IF_ERROR(ReadEarlier(task_id, task->second));
    }
  }
  RETURN_IF_ERROR(Link(record, task->second.trail));
  if (record.commit.has_proposal() && !verdict_.task_id().empty()) {
    verdict_.set_receipt_hash(task->second.trail.ReceiptHash());
  }
  blobs_.Add(record, task->second.blobs);
  if (task->second.trail.closed()) {
    RETURN_IF_ERROR(Conclude(task->second.trail));
    closed_.insert(Compact(task_id));
    tasks_.erase(task);
  }
  return absl::OkStatus();
}

absl::Status CommitChecker::Conclude(const Trail& trail) {
  if (!trail.submission().source().has_setup()) return absl::OkStatus();
  if (!verdict_.task_id().empty()) {
    // Whoever gets the verdict may have no right to the blobs.
    const auto no_blobs = [](const v1::BlobRef&) {
      return std::optional<std::string>();
    };
    ASSIGN_OR_RETURN(const v1::CheckResults results,
                     ReadChecks(trail, no_blobs));
    *verdict_.mutable_checks() = results.checks();
  }
  if (!options_.on_checked_task) return absl::OkStatus();
  // A blob that was edited is then reported with its commit.
  RETURN_IF_ERROR(blobs_.Flush());
  return options_.on_checked_task(trail);
}

absl::Status CommitChecker::ReadEarlier(const std::string& task_id,
                                        Task& task) {
  ASSIGN_OR_RETURN(const Entries entries, ListTopic(log_, task_id, 0, start_));
  RETURN_IF_ERROR(anchor_.Prove(entries));
  for (const absl::StatusOr<Record>& record : OpenEntries(entries)) {
    RETURN_IF_ERROR(record.status());
    if (record->commit.task() != task_id) {
      return FaultIn(*record, v1::Fault::KIND_BROKEN_LINK,
                     "the commit is listed under another task");
    }
    RETURN_IF_ERROR(anchor_.keys().Check(*record));
    RETURN_IF_ERROR(Link(*record, task.trail));
  }
  return absl::OkStatus();
}

absl::Status CommitChecker::Link(const Record& record, Trail& trail) {
  absl::Status linked = trail.Add(record);
  if (linked.ok()) return linked;
  // Whoever can sign checkpoints can reorder the tree too, but not the links.
  const Entries later =
      ListTopic(log_, record.commit.task(), record.position + 1,
                anchor_.checkpoint().size)
          .value_or(Entries());
  for (const v1::LogEntry& entry : later) {
    if (std::ranges::count(record.commit.parents(), Locate(entry).id) > 0) {
      return FaultIn(
          record, v1::Fault::KIND_REORDERED,
          absl::StrCat(
              "the commit comes before its parent, which is at position ",
              entry.position()));
    }
  }
  return FaultIn(record, FaultOf(linked, v1::Fault::KIND_BROKEN_LINK).kind(),
                 linked.message());
}

absl::Status CommitChecker::Finish() {
  RETURN_IF_ERROR(blobs_.Flush());
  RETURN_IF_ERROR(blobs_.Finish());
  uint64_t unfinished = 0;
  for (const auto& [task_id, task] : tasks_) {
    RETURN_IF_ERROR(Conclude(task.trail));
    if (task.trail.seal() == nullptr) {
      verdict_.set_open_tasks(verdict_.open_tasks() + 1);
    } else {
      ++unfinished;
    }
  }
  if (unfinished > 0) {
    verdict_.add_caveats(
        absl::StrCat("In ", Plural(unfinished, "sealed task"),
                     ", a step or a model call never reported its end, so the "
                     "trail may be incomplete."));
  }
  return absl::OkStatus();
}

}  // namespace agentvault
