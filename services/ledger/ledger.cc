#include "services/ledger/ledger.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <future>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "lib/access/bootstrap.h"
#include "lib/base/log.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/metrics/metrics.h"
#include "lib/receipt/writer.h"
#include "lib/record/fault.h"
#include "lib/task/blocks.h"
#include "services/ledger/maintenance/disk_space.h"
#include "services/ledger/store/schema.h"

namespace agentvault::ledger {
namespace {

constexpr Metric kBlocks = {"blocks_total",
                            "Blocks recorded in the ledger, by class."};
constexpr const char* kSnapshots = "ledger.snapshots";

// False for a verification error that the caller's own input may have caused.
bool IsDamage(const v1::Fault& fault) {
  constexpr std::array kCallersMistakes = {
      v1::Fault::KIND_BAD_CHECKPOINT, v1::Fault::KIND_WRONG_ROOT,
      v1::Fault::KIND_ROLLBACK,       v1::Fault::KIND_FORK,
      v1::Fault::KIND_WRONG_LOG,      v1::Fault::KIND_NOT_COSIGNED,
      v1::Fault::KIND_LOST_RANGE};
  return std::ranges::count(kCallersMistakes, fault.kind()) == 0;
}

void CountBlocks(int block_class, uint64_t count) {
  Count(kBlocks, {{"class", NameOf(static_cast<v1::BlockClass>(block_class))}},
        static_cast<double>(count));
}

// Returns whether the database is new.
absl::StatusOr<bool> CheckFormat(const Store& store) {
  const absl::StatusOr<std::string> format = store.Get(schema::Format());
  if (absl::IsNotFound(format.status())) return true;
  RETURN_IF_ERROR(format.status());
  if (*format == absl::StrCat(kStoreFormat)) return false;
  return Precondition("the ledger's database has format ", OneLine(*format, 20),
                      ", and this release reads format ", kStoreFormat,
                      "; run a newer release");
}

}  // namespace

Ledger::Ledger(const Settings& settings, std::unique_ptr<Store> store,
               KeyFile key)
    : settings_(settings),
      store_(std::move(store)),
      key_(std::move(key)),
      reader_(*store_),
      leases_(*store_),
      provenance_log_(settings.home / "provenance.log", *this, *store_),
      eraser_(*this, *store_, key_, provenance_log_) {}

absl::StatusOr<std::unique_ptr<Ledger>> Ledger::Open(const Settings& settings,
                                                     rocksdb::Env* disk) {
  const Path directory = settings.LedgerDirectory();
  const bool bootstrap = Exists(directory / kBootstrapFile);
  if (!bootstrap && !Exists(directory / "CURRENT")) {
    return Precondition("there is no ledger in ", directory.string(),
                        ". Restore a backup, or run `agent-vault reopen`: the "
                        "old keys must not sign a second history");
  }
  // Opening the database writes to it.
  ReleaseReserveIfLow(settings);
  TakeReserve(settings);
  ASSIGN_OR_RETURN(KeyFile key, KeyFile::Open(settings.KeyFile("ledger")));
  ASSIGN_OR_RETURN(auto store, Store::Open(directory, bootstrap, disk));
  std::unique_ptr<Ledger> ledger(
      new Ledger(settings, std::move(store), std::move(key)));
  RETURN_IF_ERROR(ledger->Start());
  return ledger;
}

absl::Status Ledger::Start() {
  ASSIGN_OR_RETURN(const bool is_new, CheckFormat(*store_));
  ASSIGN_OR_RETURN(KeyFile log_key, KeyFile::Open(settings_.KeyFile("log")));
  ASSIGN_OR_RETURN(sequencer_, Sequencer::Open(*store_, std::move(log_key),
                                               [this](const Record& record) {
                                                 OnCommit(record);
                                               }));
  const Path bootstrap = settings_.LedgerDirectory() / kBootstrapFile;
  if (is_new) {
    const absl::StatusOr<std::string> bytes = ReadFile(bootstrap);
    v1::ListCommitsResponse first;
    if (!bytes.ok() || !first.ParseFromString(*bytes) ||
        first.entries().empty()) {
      return absl::DataLossError("the ledger's database has no format version");
    }
    RETURN_IF_ERROR(Annotate(sequencer_->Import(first), bootstrap.string()));
  }
  unlink(bootstrap.c_str());
  RETURN_IF_ERROR(LoadTokens());
  rollback_guard_ = std::make_unique<RollbackGuard>(
      settings_.CheckpointDirectory(), reader_, *sequencer_);
  RETURN_IF_ERROR(rollback_guard_->CheckKnown());
  if (health().ok()) RETURN_IF_ERROR(sequencer_->CheckLogKey());
  for (const std::string& text : settings_.witnesses) {
    ASSIGN_OR_RETURN(WitnessAddress address, WitnessAddress::Parse(text));
    witnesses_.emplace_back(std::move(address), settings_.CheckpointDirectory(),
                            reader_, *sequencer_, *rollback_guard_);
  }
  RETURN_IF_ERROR(RemoveTree(settings_.home / kSnapshots));

  std::map<int, uint64_t> counts = sequencer_->indexer().evidence_counts();
  for (int block_class = 1; block_class <= v1::BlockClass_MAX; ++block_class) {
    CountBlocks(block_class, counts[block_class]);
  }
  // A background job checks the rest of a long file, and logs any failure.
  if (health().ok()) provenance_log_.Advance().IgnoreError();
  return absl::OkStatus();
}

absl::Status Ledger::Recover() {
  if (!absl::IsUnavailable(health())) return absl::OkStatus();
  ReleaseReserveIfLow(settings_);
  RETURN_IF_ERROR(sequencer_->Recover());
  LogInfo("the ledger accepts writes again");
  return absl::OkStatus();
}

absl::Status Ledger::RepairProvenanceLog(const std::stop_token& stop) {
  // The file may have lines that a damaged database has lost.
  if (absl::IsDataLoss(health())) return absl::OkStatus();
  return provenance_log_.CatchUp(stop);
}

void Ledger::OnCommit(const Record& record) {
  tokens_.Add(record);
  if (record.commit.has_evidence()) {
    if (IsNewBlock(record.commit))
      CountBlocks(record.commit.evidence().class_(), 1);
    provenance_log_.Advance().IgnoreError();
  }
  LogInfo("appended", {{"task_id", record.commit.task()},
                       {"kind", KindOf(record.commit)},
                       {"position", absl::StrCat(record.position)}});
}

absl::StatusOr<Batch> Ledger::CollectBlobs(const v1::AppendRequest& request,
                                           const v1::Commit& commit) const {
  std::map<std::string, const v1::Blob*> given;
  for (const v1::Blob& blob : request.blobs()) {
    if (blob.salt().size() != kSaltSize ||
        blob.content().size() > kMaxBlobBytes) {
      return Invalid(
          "a blob must have a 16-byte salt and at most 32 MiB of content");
    }
    given[BlobHash(blob)] = &blob;
  }
  Batch batch;
  for (const v1::BlobRef& reference : BlobsOf(commit)) {
    const auto found = given.find(reference.hash());
    if (found == given.end()) {
      const auto stored = reader_.GetBlob(commit.task(), reference.hash());
      if (absl::IsDataLoss(stored.status()) || IsTransient(stored.status())) {
        return stored.status();
      }
      if (stored.ok() && stored->content().size() == reference.size()) continue;
    } else if (found->second->content().size() == reference.size()) {
      batch.push_back({schema::Blob(commit.task(), reference.hash()),
                       found->second->salt() + found->second->content()});
      continue;
    }
    return Invalid("the commit refers to the blob ",
                   OneLine(reference.hash(), 80),
                   ", which is missing from the request");
  }
  return batch;
}

absl::StatusOr<v1::AppendResponse> Ledger::Append(
    const v1::AppendRequest& request) {
  const auto outcome =
      std::make_shared<std::promise<absl::StatusOr<v1::AppendResponse>>>();
  RETURN_IF_ERROR(StartAppend(request, [outcome](auto response) {
    outcome->set_value(std::move(response));
  }));
  return outcome->get_future().get();
}

absl::Status Ledger::StartAppend(const v1::AppendRequest& request,
                                 Sequencer::Done done) {
  absl::StatusOr<Record> record = DecodeCommit(request.commit(), 0);
  RETURN_IF_ERROR(Annotate(record.status(), "the commit is malformed"));
  const v1::Commit& commit = record->commit;
  if (!HasValidSignature(request.commit(), commit)) {
    return absl::PermissionDeniedError(
        "the signature does not match the commit");
  }
  if (commit.has_submission())
    RETURN_IF_ERROR(CheckFreeSpaceForTasks(settings_));
  if (IsChained(commit)) {
    RETURN_IF_ERROR(
        leases_.CheckNoOtherHolder(commit.task(), request.lease_holder()));
  }
  ASSIGN_OR_RETURN(Batch blobs, CollectBlobs(request, commit));
  sequencer_->Append(request.commit(), *std::move(record), std::move(blobs),
                     std::move(done));
  return absl::OkStatus();
}

absl::StatusOr<v1::ListCommitsResponse> Ledger::ListCommits(
    const v1::ListCommitsRequest& request) {
  const Clock::time_point deadline =
      Clock::now() + Millis(std::min<uint32_t>(request.wait_ms(), 10'000));
  while (true) {
    const uint64_t size = sequencer_->size();
    absl::StatusOr<v1::ListCommitsResponse> page = reader_.ListCommits(request);
    if (!page.ok() || !page->entries().empty() || Clock::now() >= deadline) {
      return page;
    }
    sequencer_->WaitForGrowth(size, deadline);
  }
}

absl::StatusOr<v1::SignedCheckpoint> Ledger::GetCheckpoint(
    const v1::GetCheckpointRequest& request) {
  if (request.witness().empty()) return reader_.GetCheckpoint();
  const auto witness = std::ranges::find(
      witnesses_, request.witness(),
      [](const WitnessClient& client) { return client.key().name; });
  if (witness != witnesses_.end()) {
    return witness->AwaitCosigned(request.min_size());
  }
  return NotFound("this ledger has no witness named '",
                  OneLine(request.witness(), 80), "'");
}

absl::StatusOr<v1::Verdict> Ledger::Verify(const VerifyOptions& options) {
  ASSIGN_OR_RETURN(v1::Verdict verdict, agentvault::Verify(*this, options));
  if (!verdict.ok() && IsDamage(verdict.fault())) {
    const std::string why =
        "the ledger's database is damaged: " + DescribeFault(verdict.fault());
    LogError(why);
    sequencer_->StopAppends(absl::DataLossError(why));
  }
  return verdict;
}

absl::Status Ledger::Export(const v1::ExportRequest& request,
                            const ByteSink& sink) {
  v1::VerifyRequest scope;
  scope.set_task_id(request.task_id());
  scope.set_since(request.since());
  *scope.mutable_time() = request.time();
  ASSIGN_OR_RETURN(VerifyOptions options, OptionsFor(scope));
  options.content = request.content();
  for (const WitnessClient& witness : witnesses_) {
    options.witnesses.push_back(witness.key());
  }
  return WriteReceipt(*this, std::move(options), key_.Current(), sink);
}

absl::Status Ledger::Backup(
    const std::function<absl::Status(const std::string&, absl::string_view)>&
        sink) {
  RETURN_IF_ERROR(store_->damage());
  const Path snapshot = settings_.home / kSnapshots / NewUuid();
  RETURN_IF_ERROR(MakeDirectories(snapshot.parent_path()));
  const absl::Cleanup remove = [&snapshot] {
    RemoveTree(snapshot).IgnoreError();
  };
  RETURN_IF_ERROR(store_->Snapshot(snapshot));
  ASSIGN_OR_RETURN(const std::vector<Path> files, ListDirectory(snapshot));
  RETURN_IF_ERROR(sink(kStoreFormatFile, absl::StrCat(kStoreFormat, "\n")));
  for (const Path& file : files) {
    RETURN_IF_ERROR(sink(file.filename(), ""));  // It may be empty.
    RETURN_IF_ERROR(ReadInPieces(file, [&](absl::string_view bytes) {
      return sink(file.filename(), bytes);
    }));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::EraseResponse> Ledger::Erase(const v1::EraseRequest& request,
                                                const std::string& admin) {
  ReleaseReserveIfLow(settings_);
  RETURN_IF_ERROR(Recover());
  return eraser_.Erase(request, admin);
}

v1::LedgerStatus Ledger::GetStatus() const {
  v1::LedgerStatus status;
  status.set_size(sequencer_->size());
  absl::Status problem = health();
  problem.Update(CheckFreeSpaceForTasks(settings_));
  status.set_problem(ToUtf8(problem.message()));
  if (const auto loss = rollback_guard_->shortfall()) {
    *status.mutable_shortfall() = *loss;
  }
  status.set_unreconciled(!sequencer_->keys()->ReconciledAt(KeyRing::kForever));
  status.set_free_bytes(FreeBytes(settings_));
  for (const WitnessClient& witness : witnesses_) {
    *status.add_witnesses() = witness.status();
  }
  return status;
}

}  // namespace agentvault::ledger
