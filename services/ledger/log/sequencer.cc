#include "services/ledger/log/sequencer.h"

#include <algorithm>
#include <utility>

#include "lib/access/bootstrap.h"
#include "lib/base/status.h"
#include "services/ledger/store/reader.h"
#include "services/ledger/store/schema.h"

namespace agentvault::ledger {
namespace {

// A sync costs as much CPU as several appends. So after a busy group, and only
// then, the writer waits a moment for a full one.
constexpr size_t kBusyGroup = 4;
constexpr size_t kFullGroup = 24;
constexpr Millis kLinger{3};

}  // namespace

Sequencer::Sequencer(Store& store, KeyFile log_key, Observer observer)
    : store_(store),
      log_key_(std::move(log_key)),
      observer_(std::move(observer)) {}

absl::StatusOr<std::unique_ptr<Sequencer>> Sequencer::Open(Store& store,
                                                           KeyFile log_key,
                                                           Observer observer) {
  std::unique_ptr<Sequencer> sequencer(
      new Sequencer(store, std::move(log_key), std::move(observer)));
  RETURN_IF_ERROR(sequencer->LoadState());
  sequencer->observed_ = sequencer->size();
  return sequencer;
}

absl::Status Sequencer::LoadState() {
  ASSIGN_OR_RETURN(Indexer indexer, Indexer::Open(store_));
  indexer_ = std::make_unique<Indexer>(std::move(indexer));
  if (absl::IsNotFound(store_.Get(schema::Format()).status())) {
    return absl::OkStatus();  // New: Import comes next.
  }
  auto keys = std::make_shared<KeyRing>();
  RETURN_IF_ERROR(ForEachEntry(
      Reader(store_), "keys",
      [&](const v1::LogEntry& entry, const Record& record) {
        if (!HasValidSignature(entry.commit(), record.commit)) {
          return Invalid("the commit's signature does not match its content");
        }
        return keys->Add(record);
      }));
  {
    const std::scoped_lock lock(mutex_);
    keys_ = next_keys_ = keys;
  }

  // From here on damage stops appends only, so that Verify can still name it.
  absl::Status loaded = LoadTree();
  if (IsTransient(loaded)) return loaded;
  StopAppends(loaded);
  return absl::OkStatus();
}

absl::Status Sequencer::LoadTree() {
  const Reader reader(store_);
  v1::SignedCheckpoint note;
  ASSIGN_OR_RETURN(const Checkpoint checkpoint, reader.ReadCheckpoint(&note));
  ASSIGN_OR_RETURN(tree_,
                   merkle::Frontier::Load(checkpoint.size, reader.Nodes()));
  ASSIGN_OR_RETURN(const auto last,
                   store_.Scan(schema::Commits(), "", 1, Order::kDescending));
  if (tree_.Root() != checkpoint.root || last.empty() ||
      schema::LastNumber(last[0].name) + 1 != checkpoint.size) {
    return absl::DataLossError(
        "the ledger's database does not match its own checkpoint; run "
        "`agent-vault verify`");
  }
  const std::scoped_lock lock(mutex_);
  if (checkpoint.size < size_) {
    return absl::DataLossError(
        "the ledger's database has lost commits that were acknowledged");
  }
  size_ = checkpoint.size;
  checkpoint_ = note.note();
  return absl::OkStatus();
}

absl::Status Sequencer::Recover() {
  const std::scoped_lock writing(write_mutex_);
  const absl::Status why = health();
  if (!absl::IsUnavailable(why)) return absl::OkStatus();
  {
    const std::scoped_lock lock(mutex_);
    outage_ = why;
  }
  RETURN_IF_ERROR(store_.Reopen());
  absl::Status loaded = LoadState();
  // The write that failed may still have reached the database.
  if (loaded.ok()) loaded = ObserveUpTo(size());
  if (IsTransient(loaded)) return loaded;
  {
    const std::scoped_lock lock(mutex_);
    health_.Update(loaded);
    outage_ = absl::OkStatus();
  }
  changed_.notify_all();
  return health();
}

absl::Status Sequencer::ObserveUpTo(uint64_t size) {
  for (; observed_ < size; ++observed_) {
    ASSIGN_OR_RETURN(const v1::LogEntry entry,
                     Reader(store_).EntryAt(observed_));
    ASSIGN_OR_RETURN(const Record record, DecodeStored(entry));
    observer_(record);
  }
  return absl::OkStatus();
}

absl::Status Sequencer::Import(const v1::ListCommitsResponse& first) {
  Batch batch = {{schema::Format(), absl::StrCat(kStoreFormat)}};
  std::map<std::string, uint64_t> placed;
  for (const v1::LogEntry& entry : first.entries()) {
    ASSIGN_OR_RETURN(Record record, DecodeCommit(entry.commit(), 0));
    if (!HasValidSignature(entry.commit(), record.commit)) {
      return Invalid("a commit's signature does not match its content");
    }
    Pending pending{entry.commit(), std::move(record), {}};
    RETURN_IF_ERROR(AddToBatch(pending, batch, placed));
  }
  observed_ = tree_.size();
  return WriteWithCheckpoint(batch);
}

void Sequencer::Append(const v1::SignedCommit& signed_commit, Record record,
                       Batch blobs, Done done) {
  std::unique_lock lock(mutex_);
  queue_.push_back(
      {signed_commit, std::move(record), std::move(blobs), std::move(done)});
  const bool is_awaited = queue_.size() == 1 || queue_.size() == kFullGroup;
  lock.unlock();
  if (is_awaited) queued_.notify_one();
}

void Sequencer::WriteQueue(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  bool busy = false;
  while (queued_.wait(lock, stop, [this] { return !queue_.empty(); })) {
    if (busy) {
      queued_.wait_for(lock, stop, kLinger,
                       [this] { return queue_.size() >= kFullGroup; });
    }
    std::vector<Pending> group = std::exchange(queue_, {});
    busy = group.size() >= kBusyGroup;
    lock.unlock();
    std::unique_lock writing(write_mutex_);
    absl::Status status = health();
    if (status.ok()) status = WriteGroup(group);
    lock.lock();
    (absl::IsUnavailable(status) ? outage_ : health_).Update(status);
    const std::string checkpoint = checkpoint_;
    lock.unlock();
    writing.unlock();
    changed_.notify_all();

    for (const Pending& pending : group) {
      if (!status.ok() || !pending.status.ok()) {
        pending.done(status.ok() ? pending.status : status);
        continue;
      }
      v1::AppendResponse response;
      response.set_id(pending.record.id);
      response.set_position(pending.record.position);
      response.mutable_checkpoint()->set_note(checkpoint);
      pending.done(std::move(response));
    }
    group.clear();
    lock.lock();
  }
}

absl::Status Sequencer::WriteGroup(std::vector<Pending>& group) {
  Batch batch;
  std::map<std::string, uint64_t> placed;
  for (Pending& pending : group)
    pending.status = AddToBatch(pending, batch, placed);
  if (!batch.empty()) RETURN_IF_ERROR(WriteWithCheckpoint(batch));
  indexer_->OnBatchesStored();
  observed_ = tree_.size();
  for (const Pending& pending : group) {
    if (pending.is_new) observer_(pending.record);
  }
  return absl::OkStatus();
}

absl::Status Sequencer::AddToBatch(Pending& pending, Batch& batch,
                                   std::map<std::string, uint64_t>& placed) {
  Record& record = pending.record;
  if (const auto twin = placed.find(record.id); twin != placed.end()) {
    record.position = twin->second;
    return absl::OkStatus();
  }
  const absl::StatusOr<std::string> known =
      store_.Get(schema::Ids() + record.id);
  if (known.ok()) record.position = schema::LastNumber(*known);
  if (!absl::IsNotFound(known.status())) return known.status();

  record.position = tree_.size();
  std::shared_ptr<const KeyRing> keys = next_keys_;
  if (const absl::Status allowed = keys->Check(record); !allowed.ok()) {
    return absl::PermissionDeniedError(allowed.message());
  }
  if (TopicOf(record.commit) == "keys") {
    KeyRing changed = *keys;
    if (const absl::Status added = changed.Add(record); !added.ok()) {
      return Precondition(added.message());
    }
    if (record.commit.has_key_retirement() &&
        !SignerAt(changed, record.position + 1).ok()) {
      return Precondition("the log is still signing with that key");
    }
    keys = std::make_shared<KeyRing>(std::move(changed));
  }
  RETURN_IF_ERROR(indexer_->Add(record, batch));
  next_keys_ = std::move(keys);

  std::string leaf = LeafData(pending.signed_commit);
  int level = 0;
  for (std::string& hash : tree_.Append(merkle::LeafHash(leaf))) {
    batch.push_back(
        {schema::TreeNode(level, record.position >> level), std::move(hash)});
    ++level;
  }
  batch.push_back(
      {schema::Commits() + schema::Number(record.position), std::move(leaf)});
  std::ranges::move(pending.blobs, std::back_inserter(batch));
  placed[record.id] = record.position;
  pending.is_new = true;
  return absl::OkStatus();
}

// The checkpoint leaves this process only once it is on disk with all that it
// covers, so no crash can make the log sign two that disagree.
absl::Status Sequencer::WriteWithCheckpoint(Batch& batch) {
  ASSIGN_OR_RETURN(last_signer_, SignerAt(*next_keys_, tree_.size()));
  const std::string& origin = next_keys_->origin();
  const std::string note =
      Note::Sign(Checkpoint{origin, tree_.size(), tree_.Root()}.ToString(),
                 origin, last_signer_);
  batch.push_back({schema::Checkpoint(), note});
  RETURN_IF_ERROR(store_.Write(batch, Durability::kSynced));
  const std::scoped_lock lock(mutex_);
  size_ = tree_.size();
  checkpoint_ = note;
  keys_ = next_keys_;
  return absl::OkStatus();
}

// A key file that is replaced before its grant does not stop the log.
absl::StatusOr<SigningKey> Sequencer::SignerAt(const KeyRing& keys,
                                               uint64_t size) const {
  for (const SigningKey& key : {log_key_.Current(), last_signer_}) {
    if (keys.RoleAt(key.public_key().ToString(), size) == v1::ROLE_LOG) {
      return key;
    }
  }
  return Precondition(
      "the key in log.pem was never granted for this log, or has been retired");
}

void Sequencer::StopAppends(const absl::Status& why) {
  const std::scoped_lock lock(mutex_);
  health_.Update(why);
}

uint64_t Sequencer::size() const {
  const std::scoped_lock lock(mutex_);
  return size_;
}

void Sequencer::WaitForGrowth(uint64_t size, Clock::time_point deadline) const {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, deadline, [&] { return size_ > size; });
}

std::shared_ptr<const KeyRing> Sequencer::keys() const {
  const std::scoped_lock lock(mutex_);
  return keys_;
}

absl::Status Sequencer::health() const {
  const std::scoped_lock lock(mutex_);
  absl::Status status = health_;
  status.Update(store_.damage());
  status.Update(outage_);
  status.Update(store_.outage());
  return status;
}

}  // namespace agentvault::ledger
