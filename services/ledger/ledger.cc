#include "services/ledger/ledger.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "lib/base/log.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/provenance/bootstrap.h"
#include "lib/rpc/metrics.h"
#include "services/ledger/log/provenance_log.h"
#include "services/ledger/store/schema.h"

namespace agentvault::ledger {
namespace {

constexpr Metric kCommits = {"ledger_commits", "Commits in the log."};
constexpr Metric kBlocks = {"blocks_total", "Refusals signed, by class."};

void CountBlocks(int block_class, uint64_t count) {
  Count(kBlocks, {{"class", NameOf(static_cast<v1::BlockClass>(block_class))}},
        static_cast<double>(count));
}

// Says whether the store is new.
absl::StatusOr<bool> CheckFormat(const Store& store) {
  const absl::StatusOr<std::string> format = store.Get(schema::Format());
  if (absl::IsNotFound(format.status())) return true;
  RETURN_IF_ERROR(format.status());
  if (*format == absl::StrCat(schema::kFormat)) return false;
  return Precondition("the ledger's store has format ", OneLine(*format, 20),
                      ", and this release reads format ", schema::kFormat,
                      "; run a newer release");
}

}  // namespace

Ledger::Ledger(std::unique_ptr<Store> store, SigningKey key,
               Path provenance_log)
    : store_(std::move(store)),
      key_(std::move(key)),
      provenance_log_(std::move(provenance_log)),
      reader_(*store_),
      leases_(*store_) {}

absl::StatusOr<std::unique_ptr<Ledger>> Ledger::Open(const Settings& settings) {
  const Path directory = settings.LedgerDirectory();
  const bool bootstrap = Exists(directory / kBootstrapFile);
  if (!bootstrap && !Exists(directory / "CURRENT")) {
    return Precondition(
        "there is no ledger in ", directory.string(),
        ". Restore it, or begin a new log with `agent-vault init` in a new "
        "AGENT_VAULT_HOME: the old keys must not sign a second history");
  }
  ASSIGN_OR_RETURN(SigningKey key,
                   SigningKey::Load(settings.KeyFile("ledger")));
  ASSIGN_OR_RETURN(auto store, Store::Open(directory, bootstrap));
  std::unique_ptr<Ledger> ledger(new Ledger(std::move(store), std::move(key),
                                            settings.home / "provenance.log"));
  RETURN_IF_ERROR(ledger->Start(settings));
  return ledger;
}

absl::Status Ledger::Start(const Settings& settings) {
  ASSIGN_OR_RETURN(const bool is_new, CheckFormat(*store_));
  ASSIGN_OR_RETURN(SigningKey log_key,
                   SigningKey::Load(settings.KeyFile("log")));
  ASSIGN_OR_RETURN(sequencer_, Sequencer::Open(*store_, std::move(log_key),
                                               [this](const Record& record) {
                                                 OnCommit(record);
                                               }));
  const Path bootstrap = settings.LedgerDirectory() / kBootstrapFile;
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

  SetGauge(kCommits, static_cast<double>(sequencer_->size()));
  std::map<int, uint64_t> counts = sequencer_->indexer().evidence_counts();
  for (int block_class = 1; block_class <= v1::BlockClass_MAX; ++block_class) {
    CountBlocks(block_class, counts[block_class]);
  }
  CatchUpRows(provenance_log_, *this, reader_);
  return absl::OkStatus();
}

absl::Status Ledger::LoadTokens() {
  const std::shared_ptr<const KeyRing> keys = sequencer_->keys();
  return ForEachEntry(reader_, "tokens",
                      [&](const v1::LogEntry& entry, const Record& record) {
                        if (!HasValidSignature(entry.commit(), record.commit) ||
                            keys->Check(record)) {
                          return Invalid("the ledger did not sign these bytes");
                        }
                        tokens_.Add(record);
                        return absl::OkStatus();
                      });
}

void Ledger::OnCommit(const Record& record) {
  tokens_.Add(record);
  SetGauge(kCommits, static_cast<double>(record.position + 1));
  if (record.commit.has_evidence()) {
    CountBlocks(record.commit.evidence().class_(), 1);
    AppendRow(provenance_log_, *this, record);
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
      if (!stored.ok() && !absl::IsNotFound(stored.status())) {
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
  absl::StatusOr<Record> record = DecodeCommit(request.commit(), 0);
  RETURN_IF_ERROR(Annotate(record.status(), "the commit is malformed"));
  const v1::Commit& commit = record->commit;
  if (!HasValidSignature(request.commit(), commit)) {
    return absl::PermissionDeniedError(
        "the signature does not match the commit");
  }
  if (IsChained(commit)) {
    RETURN_IF_ERROR(
        leases_.CheckNoOtherHolder(commit.task(), request.lease_holder()));
  }
  ASSIGN_OR_RETURN(Batch blobs, CollectBlobs(request, commit));
  return sequencer_->Append(request.commit(), *std::move(record),
                            std::move(blobs));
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
  if (role == v1::ROLE_UNSPECIFIED) {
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
    RETURN_IF_ERROR(Append(std::move(draft).Sign(key_)).status());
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
    RETURN_IF_ERROR(Append(std::move(draft).Sign(key_)).status());
  }
  return tokens_.Find(name);
}

}  // namespace agentvault::ledger
