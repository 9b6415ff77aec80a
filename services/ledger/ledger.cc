#include "services/ledger/ledger.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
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
#include "services/ledger/care/disk_space.h"
#include "services/ledger/store/schema.h"

namespace agentvault::ledger {
namespace {

constexpr Metric kBlocks = {"blocks_total", "Refusals signed, by class."};
constexpr const char* kSnapshots = "ledger.snapshots";

// False for a fault that may lie in what the caller brought.
bool IsDamage(const v1::Fault& fault) {
  constexpr std::array kOfTheCaller = {
      v1::Fault::KIND_BAD_CHECKPOINT, v1::Fault::KIND_WRONG_ROOT,
      v1::Fault::KIND_ROLLBACK,       v1::Fault::KIND_FORK,
      v1::Fault::KIND_WRONG_LOG,      v1::Fault::KIND_NOT_COSIGNED,
      v1::Fault::KIND_LOST_RANGE};
  return std::ranges::count(kOfTheCaller, fault.kind()) == 0;
}

void CountBlocks(int block_class, uint64_t count) {
  Count(kBlocks, {{"class", NameOf(static_cast<v1::BlockClass>(block_class))}},
        static_cast<double>(count));
}

// Says whether the store is new.
absl::StatusOr<bool> CheckFormat(const Store& store) {
  const absl::StatusOr<std::string> format = store.Get(schema::Format());
  if (absl::IsNotFound(format.status())) return true;
  RETURN_IF_ERROR(format.status());
  if (*format == absl::StrCat(kStoreFormat)) return false;
  return Precondition("the ledger's store has format ", OneLine(*format, 20),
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
  // Opening a store writes to it.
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
      return absl::DataLossError("the ledger's store has no format version");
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
  // Upkeep does the rest of a long file, and reports a failure.
  if (health().ok()) provenance_log_.Advance().IgnoreError();
  return absl::OkStatus();
}

absl::Status Ledger::Recover() {
  if (!absl::IsUnavailable(health())) return absl::OkStatus();
  ReleaseReserveIfLow(settings_);
  RETURN_IF_ERROR(sequencer_->Recover());
  LogInfo("the ledger takes writes again");
  return absl::OkStatus();
}

absl::Status Ledger::MendProvenanceLog(const std::stop_token& stop) {
  // The file may hold rows that a damaged store has lost.
  if (absl::IsDataLoss(health())) return absl::OkStatus();
  return provenance_log_.CatchUp(stop);
}

absl::Status Ledger::LoadTokens() {
  const std::shared_ptr<const KeyRing> keys = sequencer_->keys();
  return ForEachEntry(reader_, "tokens",
                      [&](const v1::LogEntry& entry, const Record& record) {
                        if (!HasValidSignature(entry.commit(), record.commit) ||
                            !keys->Check(record).ok()) {
                          return Invalid("the ledger did not sign these bytes");
                        }
                        tokens_.Add(record);
                        return absl::OkStatus();
                      });
}

void Ledger::OnCommit(const Record& record) {
  tokens_.Add(record);
  if (record.commit.has_evidence()) {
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
      return Invalid("a blob has a salt of 16 bytes, and at most 32 MiB");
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
    return Invalid("the commit names the blob ", OneLine(reference.hash(), 80),
                   ", which did not come with it");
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
  if (commit.has_submission()) RETURN_IF_ERROR(CheckRoomForTasks(settings_));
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
    sequencer_->WaitToGrow(size, deadline);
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
        "the ledger's store is damaged: " + DescribeFault(verdict.fault());
    LogError(why);
    sequencer_->Fence(absl::DataLossError(why));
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
  if (!request.task_id().empty() && request.time().ByteSizeLong() > 0) {
    return Invalid("give a task or a range of time, not both");
  }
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
  problem.Update(CheckRoomForTasks(settings_));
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

absl::StatusOr<Pass> Ledger::OpenPass(const std::string& credential) {
  constexpr size_t kMaxRemembered = 1024;
  {
    const std::scoped_lock lock(passes_mutex_);
    const auto known = opened_passes_.find(credential);
    if (known != opened_passes_.end()) return known->second;
  }
  ASSIGN_OR_RETURN(const Pass pass, Pass::Open(credential));
  const std::scoped_lock lock(passes_mutex_);
  if (opened_passes_.size() == kMaxRemembered) opened_passes_.clear();
  return opened_passes_[credential] = pass;
}

absl::StatusOr<v1::Caller> Ledger::Authenticate(const std::string& credential,
                                                v1::Role audience) {
  if (!Pass::LooksLike(credential)) return tokens_.Authenticate(credential);
  ASSIGN_OR_RETURN(const Pass pass, OpenPass(credential));
  if (pass.audience != NameOf(audience) || pass.expiry < std::time(nullptr)) {
    return absl::UnauthenticatedError(
        "the pass has expired, or is for another service");
  }
  const v1::Role role = sequencer_->keys()->RoleAt(pass.key, UINT64_MAX);
  // An approver's key signs approvals, and opens no door.
  if (role == v1::ROLE_UNSPECIFIED || role == v1::ROLE_APPROVER) {
    return absl::UnauthenticatedError(
        "the service's key is retired, or was never granted in this log");
  }
  v1::Caller caller;
  caller.set_name(NameOf(role));
  caller.add_roles(role);
  return caller;
}

absl::StatusOr<v1::Token> Ledger::CreateToken(
    const v1::CreateTokenRequest& request, const std::string& admin) {
  const std::scoped_lock lock(token_change_mutex_);
  ASSIGN_OR_RETURN(const bool needed, tokens_.CheckGrant(request));
  if (needed) {
    Draft draft;
    v1::TokenGrant& grant = *draft.commit().mutable_token_grant();
    grant.set_name(request.name());
    grant.set_token_hash(request.token_hash());
    *grant.mutable_roles() = request.roles();
    grant.set_granted_by(admin);
    if (request.scope().ByteSizeLong() > 0)
      *grant.mutable_scope() = request.scope();
    RETURN_IF_ERROR(Append(std::move(draft).Sign(key_.Current())).status());
  }
  return tokens_.Find(request.name());
}

absl::StatusOr<v1::Token> Ledger::RevokeToken(const std::string& name,
                                              const std::string& admin) {
  const std::scoped_lock lock(token_change_mutex_);
  ASSIGN_OR_RETURN(const bool needed, tokens_.CheckRevocation(name));
  if (needed) {
    Draft draft;
    draft.commit().mutable_token_revocation()->set_name(name);
    draft.commit().mutable_token_revocation()->set_revoked_by(admin);
    RETURN_IF_ERROR(Append(std::move(draft).Sign(key_.Current())).status());
  }
  return tokens_.Find(name);
}

}  // namespace agentvault::ledger
