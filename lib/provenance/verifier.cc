#include "lib/provenance/verifier.h"

#include <algorithm>
#include <map>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "lib/base/status.h"
#include "lib/provenance/key_ring.h"
#include "lib/provenance/merkle.h"
#include "lib/provenance/trail.h"

namespace agentvault {
namespace {

using Entries = google::protobuf::RepeatedPtrField<v1::LogEntry>;

absl::StatusOr<Record> Open(const v1::LogEntry& entry) {
  ASSIGN_OR_RETURN(Record record,
                   DecodeCommit(entry.commit(), entry.position()));
  if (!HasValidSignature(entry.commit(), record.commit)) {
    return Invalid("its signature does not match its bytes");
  }
  return record;
}

// Signatures are most of the work, and need no order, so all cores share them.
std::vector<absl::StatusOr<Record>> OpenAll(const Entries& entries) {
  constexpr int kEntriesPerThread = 32;
  std::vector<absl::StatusOr<Record>> records(entries.size());
  const int threads = std::clamp(
      entries.size() / kEntriesPerThread, 1,
      std::max(1, static_cast<int>(std::thread::hardware_concurrency())));
  std::vector<std::jthread> workers;
  workers.reserve(threads);
  for (int first = 0; first < threads; ++first) {
    workers.emplace_back([&, first] {
      for (int i = first; i < entries.size(); i += threads) {
        records[i] = Open(entries[i]);
      }
    });
  }
  workers.clear();
  return records;
}

// One run of Verify. A fault is kept in the verdict, and unwinds as DataLoss.
class Verification {
 public:
  Verification(LedgerApi& ledger, const VerifyOptions& options)
      : ledger_(ledger), options_(options) {}

  absl::StatusOr<v1::Verdict> Run() && {
    const absl::Status status =
        options_.task_id.empty() ? CheckWholeLog() : CheckTask();
    if (!status.ok() && !absl::IsDataLoss(status)) return status;
    if (!status.ok() && !verdict_.has_fault()) {
      *verdict_.mutable_fault() =
          MakeFault(v1::Fault::KIND_DAMAGED_STORE, nullptr, status.message());
    }
    verdict_.set_ok(status.ok());
    if (const auto& root = keys_.root())
      verdict_.set_root_key(root->ToString());
    if (status.ok()) Conclude();
    return std::move(verdict_);
  }

 private:
  struct Task {
    Trail trail;
    std::set<std::string> checked_blobs;
  };

  absl::Status Fail(v1::Fault fault) {
    *verdict_.mutable_fault() = std::move(fault);
    return absl::DataLossError(verdict_.fault().reason());
  }

  absl::Status Fail(v1::Fault::Kind kind, const Record* record,
                    absl::string_view reason) {
    return Fail(MakeFault(kind, record, reason));
  }

  absl::Status FailMissing(uint64_t position) {
    const Record gap{.id = "", .position = position, .commit = {}};
    return Fail(v1::Fault::KIND_DELETED, &gap,
                "the checkpoint counts a commit here, and there is none");
  }

  absl::Status CheckWholeLog() {
    ASSIGN_OR_RETURN(const auto latest, ledger_.GetCheckpoint());
    ASSIGN_OR_RETURN(const Checkpoint checkpoint, ParseCheckpoint(latest));
    merkle::Frontier tree;
    while (tree.size() < checkpoint.size) {
      v1::ListCommitsRequest request;
      request.set_start_position(tree.size());
      request.set_page_size(std::min<uint64_t>(checkpoint.size - tree.size(),
                                               /*most=*/1000));
      ASSIGN_OR_RETURN(const auto page, ledger_.ListCommits(request));
      if (page.entries().empty()) return FailMissing(tree.size());
      std::vector<absl::StatusOr<Record>> records = OpenAll(page.entries());
      for (int i = 0; i < page.entries_size(); ++i) {
        const v1::LogEntry& entry = page.entries(i);
        if (entry.position() != tree.size()) return FailMissing(tree.size());
        RETURN_IF_ERROR(CheckEntry(entry, std::move(records[i])));
        tree.Append(merkle::LeafHash(LeafData(entry.commit())));
      }
      if (options_.on_progress) {
        RETURN_IF_ERROR(options_.on_progress(tree.size(), checkpoint.size));
      }
    }
    RETURN_IF_ERROR(CheckSigner(latest, checkpoint));
    if (tree.Root() == checkpoint.root) return absl::OkStatus();
    return Fail(v1::Fault::KIND_TREE_MISMATCH, nullptr,
                "the commits do not hash to the root that the log signed");
  }

  absl::Status CheckTask() {
    ASSIGN_OR_RETURN(const std::string task_id,
                     ResolveTaskId(ledger_, options_.task_id));
    verdict_.set_task_id(task_id);
    // The task is listed first, so the keys cover all of it.
    ASSIGN_OR_RETURN(const std::vector<Entries> commits, ListAll(task_id));
    ASSIGN_OR_RETURN(const std::vector<Entries> keys, ListAll("keys"));
    RETURN_IF_ERROR(CheckTopic("keys", keys));
    RETURN_IF_ERROR(CheckTopic(task_id, commits));
    if (verdict_.commits() == 0) {
      return Fail(v1::Fault::KIND_DELETED, nullptr, "the task has no commits");
    }
    for (const Entries& page : keys) RETURN_IF_ERROR(CheckInclusion(page));
    for (const Entries& page : commits) RETURN_IF_ERROR(CheckInclusion(page));
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Entries>> ListAll(const std::string& topic) {
    std::vector<Entries> pages;
    v1::ListCommitsRequest request;
    request.set_topic(topic);
    do {
      ASSIGN_OR_RETURN(const auto page, ledger_.ListCommits(request));
      pages.push_back(page.entries());
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    return pages;
  }

  absl::Status CheckTopic(const std::string& topic,
                          const std::vector<Entries>& pages) {
    uint64_t next = 0;
    for (const Entries& page : pages) {
      std::vector<absl::StatusOr<Record>> records = OpenAll(page);
      for (int i = 0; i < page.size(); ++i) {
        if (records[i].ok() && (TopicOf(records[i]->commit) != topic ||
                                page[i].position() < next)) {
          return Fail(v1::Fault::KIND_BROKEN_LINK, &*records[i],
                      "it is listed out of place");
        }
        next = page[i].position() + 1;
        RETURN_IF_ERROR(CheckEntry(page[i], std::move(records[i])));
      }
    }
    return absl::OkStatus();
  }

  absl::Status CheckInclusion(const Entries& page) {
    v1::GetInclusionProofsRequest request;
    for (const v1::LogEntry& entry : page) {
      request.add_positions(entry.position());
    }
    ASSIGN_OR_RETURN(const auto reply, ledger_.GetInclusionProofs(request));
    ASSIGN_OR_RETURN(const Checkpoint checkpoint,
                     ParseCheckpoint(reply.checkpoint()));
    RETURN_IF_ERROR(CheckSigner(reply.checkpoint(), checkpoint));
    for (int i = 0; i < page.size(); ++i) {
      if (i >= reply.proofs_size() ||
          !merkle::VerifyInclusion(page[i].position(), checkpoint.size,
                                   merkle::LeafHash(LeafData(page[i].commit())),
                                   {reply.proofs(i).hashes().begin(),
                                    reply.proofs(i).hashes().end()},
                                   checkpoint.root)) {
        const Record place = Locate(page[i]);
        return Fail(v1::Fault::KIND_TREE_MISMATCH, &place,
                    "its proof does not lead to the root that the log signed");
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Checkpoint> ParseCheckpoint(const v1::SignedCheckpoint& note) {
    const absl::StatusOr<Note> parsed = Note::Parse(note.note());
    absl::StatusOr<Checkpoint> checkpoint =
        parsed.ok() ? Checkpoint::Parse(parsed->text()) : parsed.status();
    if (checkpoint.ok()) return checkpoint;
    return Fail(v1::Fault::KIND_BAD_CHECKPOINT, nullptr,
                checkpoint.status().message());
  }

  absl::Status CheckSigner(const v1::SignedCheckpoint& signed_checkpoint,
                           const Checkpoint& checkpoint) {
    ASSIGN_OR_RETURN(const Note note, Note::Parse(signed_checkpoint.note()));
    if (checkpoint.origin != keys_.origin() ||
        std::ranges::none_of(
            keys_.LogKeys(checkpoint.size),
            [&](const VerifierKey& key) { return note.IsSignedBy(key); })) {
      return Fail(v1::Fault::KIND_BAD_CHECKPOINT, nullptr,
                  "the checkpoint is not signed by this log's key");
    }
    verdict_.set_checkpoint(signed_checkpoint.note());
    return absl::OkStatus();
  }

  static Record Locate(const v1::LogEntry& entry) {
    return {.id = HashId({entry.commit().data()}),
            .position = entry.position(),
            .commit = {}};
  }

  absl::Status CheckEntry(const v1::LogEntry& entry,
                          absl::StatusOr<Record> opened) {
    if (!opened.ok()) {
      const Record place = Locate(entry);
      return Fail(v1::Fault::KIND_EDITED, &place, opened.status().message());
    }
    const Record& record = *opened;
    if (auto fault = keys_.Check(record)) return Fail(*std::move(fault));
    keys_.Add(record);
    if (record.commit.has_genesis() && options_.root_key &&
        options_.root_key->key.ToString() != record.commit.author()) {
      return Fail(v1::Fault::KIND_WRONG_ROOT, &record,
                  "this log does not start from the pinned root key");
    }
    const std::string& task_id = record.commit.task();
    // For one task, the keys are only the means.
    if (task_id.empty() && !options_.task_id.empty()) return absl::OkStatus();

    Task& task = tasks_[task_id];
    if (!task_id.empty()) {
      const absl::Status linked = closed_.contains(task_id)
                                      ? Precondition("the task has ended")
                                      : task.trail.Add(record);
      if (!linked.ok()) {
        return Fail(v1::Fault::KIND_BROKEN_LINK, &record, linked.message());
      }
    }
    for (const v1::BlobRef& blob : BlobsOf(record.commit)) {
      if (task.checked_blobs.insert(blob.hash()).second) {
        RETURN_IF_ERROR(CheckBlob(record, blob));
      }
    }
    verdict_.set_commits(verdict_.commits() + 1);
    if (record.commit.has_evidence()) {
      verdict_.set_evidence(verdict_.evidence() + 1);
    }
    if (options_.on_record) options_.on_record(record);
    // So that memory follows the tasks in flight, not the history.
    if (task.trail.closed()) {
      closed_.insert(task_id);
      tasks_.erase(task_id);
    }
    return absl::OkStatus();
  }

  absl::Status CheckBlob(const Record& record, const v1::BlobRef& reference) {
    v1::GetBlobRequest request;
    request.set_task_id(record.commit.task());
    request.set_hash(reference.hash());
    const absl::StatusOr<v1::Blob> blob = verdict_.blobs_withheld() > 0
                                              ? absl::PermissionDeniedError("")
                                              : ledger_.GetBlob(request);
    if (absl::IsPermissionDenied(blob.status())) {
      verdict_.set_blobs_withheld(verdict_.blobs_withheld() + 1);
      return absl::OkStatus();
    }
    if (absl::IsNotFound(blob.status())) {
      return Fail(v1::Fault::KIND_MISSING_BLOB, &record,
                  "its blob " + reference.hash() + " is gone");
    }
    if (!blob.ok() && !absl::IsDataLoss(blob.status())) return blob.status();
    if (!blob.ok() || !BlobMatches(*blob, reference)) {
      return Fail(v1::Fault::KIND_EDITED_BLOB, &record,
                  "its blob " + reference.hash() + " no longer has that hash");
    }
    verdict_.set_blobs(verdict_.blobs() + 1);
    return absl::OkStatus();
  }

  void Conclude() {
    verdict_.set_open_tasks(std::ranges::count_if(tasks_, [](const auto& task) {
      return !task.second.trail.empty() && task.second.trail.seal() == nullptr;
    }));
    if (!options_.root_key) {
      verdict_.add_caveats(
          "No root key was pinned, so this does not show whose log it is.");
    }
    verdict_.add_caveats(
        "No earlier checkpoint was compared, so a lost tail would not show.");
    if (verdict_.blobs_withheld() > 0) {
      verdict_.add_caveats(
          "This token may not read blobs, so their content was not checked.");
    }
  }

  LedgerApi& ledger_;
  const VerifyOptions& options_;
  v1::Verdict verdict_;
  KeyRing keys_;
  std::map<std::string, Task> tasks_;
  std::set<std::string> closed_;
};

}  // namespace

absl::StatusOr<v1::Verdict> Verify(LedgerApi& ledger,
                                   const VerifyOptions& options) {
  return Verification(ledger, options).Run();
}

}  // namespace agentvault
