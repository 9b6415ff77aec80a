#include "services/ledger/store/store.h"

#include <utility>

#include "lib/base/status.h"
#include "rocksdb/cache.h"
#include "rocksdb/db.h"
#include "rocksdb/env.h"
#include "rocksdb/filter_policy.h"
#include "rocksdb/listener.h"
#include "rocksdb/slice_transform.h"
#include "rocksdb/table.h"
#include "rocksdb/utilities/checkpoint.h"

namespace agentvault::ledger {
namespace {

absl::Status Convert(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (status.IsNotFound()) return absl::NotFoundError("not found");
  if (status.IsNoSpace()) {
    return Unavailable("the ledger's disk is full: ", status.ToString());
  }
  if (!status.IsCorruption() && !status.IsPathNotFound() &&
      !status.IsInvalidArgument()) {
    return Unavailable("the ledger's disk failed: ", status.ToString());
  }
  return absl::DataLossError("the ledger's database is damaged: " +
                             status.ToString());
}

// RocksDB's own logger aborts the process once the disk is full.
class NoLog : public rocksdb::Logger {
 public:
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

// Store::Reopen is the only way to recover from a failed write.
class NoRecovery : public rocksdb::EventListener {
 public:
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/,
                            rocksdb::Status /*error*/, bool* recover) override {
    *recover = false;
  }
};

std::vector<rocksdb::ColumnFamilyDescriptor> Tables() {
  rocksdb::BlockBasedTableOptions layout;
  layout.block_cache = rocksdb::NewLRUCache(8 << 20);
  layout.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  // A large value starts a block of its own, so that reading its neighbour does
  // not unpack it.
  layout.block_size_deviation = 99;
  rocksdb::ColumnFamilyOptions table;
  table.table_factory.reset(rocksdb::NewBlockBasedTableFactory(layout));
  // Small, so that the ledger reaches its steady size within a few hundred
  // tasks.
  table.write_buffer_size = 4 << 20;
  // Every few buffers are merged with the whole first level, so that is small
  // too. Deeper levels have larger files, so that there are fewer.
  table.max_bytes_for_level_base = 16 << 20;
  table.target_file_size_base = 16 << 20;
  table.target_file_size_multiplier = 2;
  table.compression = rocksdb::kLZ4Compression;
  // Blobs stay in ordinary, small tables. RocksDB's own blob files would keep
  // an erased blob until all its neighbours had been rewritten.
  rocksdb::ColumnFamilyOptions blobs = table;
  blobs.compression = rocksdb::kZSTD;
  blobs.target_file_size_multiplier = 1;
  blobs.max_compaction_bytes = 64 << 20;

  // Commits and each level of the tree are written in order, so each insert can
  // start from the last.
  rocksdb::ColumnFamilyOptions log = table;
  log.memtable_insert_with_hint_prefix_extractor.reset(
      rocksdb::NewFixedPrefixTransform(7));
  return {{rocksdb::kDefaultColumnFamilyName, log},
          {"blobs", blobs},
          {"index", table}};
}

}  // namespace

Store::Store(Path directory, rocksdb::Env* disk)
    : directory_(std::move(directory)),
      disk_(disk != nullptr ? disk : rocksdb::Env::Default()) {}

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const Path& directory,
                                                   bool create,
                                                   rocksdb::Env* disk) {
  std::unique_ptr<Store> store(new Store(directory, disk));
  RETURN_IF_ERROR(store->OpenDatabase(create));
  return store;
}

absl::Status Store::OpenDatabase(bool create) {
  rocksdb::DBOptions options;
  options.env = disk_;
  // Space that is set aside would be missing when the disk runs low.
  options.allow_fallocate = false;
  options.max_bgerror_resume_count = 0;
  options.listeners.push_back(std::make_shared<NoRecovery>());
  options.create_if_missing = options.create_missing_column_families = create;
  // The default would silently drop all that follows a damaged record. This
  // forgives only a torn last write, which was never acknowledged.
  options.wal_recovery_mode =
      rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.info_log = std::make_shared<NoLog>();
  options.stats_dump_period_sec = options.stats_persist_period_sec = 0;
  // The default opens every file, and a shell allows 1,024 descriptors.
  options.max_open_files = 512;
  options.max_file_opening_threads = 2;
  options.max_total_wal_size = 64 << 20;

  rocksdb::DB* db = nullptr;
  std::vector<rocksdb::ColumnFamilyHandle*> handles;
  const auto tables = Tables();
  const rocksdb::Status opened =
      rocksdb::DB::Open(options, directory_, tables, &handles, &db);
  if (std::vector<std::string> names;
      opened.IsInvalidArgument() &&
      rocksdb::DB::ListColumnFamilies(options, directory_, &names).ok() &&
      names.size() > tables.size()) {
    return Precondition(
        "the ledger's database has tables that this release does not know; run "
        "a newer release");
  }
  RETURN_IF_ERROR(Checked(opened));
  db_.reset(db);
  for (auto* handle : handles) tables_.emplace_back(handle);
  return absl::OkStatus();
}

Store::~Store() = default;

absl::Status Store::Reopen() {
  // Until it can be opened again, it is left open for reading.
  RETURN_IF_ERROR(CheckFreeSpace());
  const std::scoped_lock alone(open_mutex_);
  tables_.clear();
  db_.reset();
  absl::Status opened = OpenDatabase(/*create=*/false);
  const std::scoped_lock lock(status_mutex_);
  outage_ = opened;
  return opened;
}

absl::Status Store::CheckFreeSpace() {
  std::error_code unknown;
  const uint64_t free = std::filesystem::space(directory_, unknown).free;
  if (const std::scoped_lock lock(status_mutex_);
      !unknown && free < bytes_to_reopen_ && !outage_.ok()) {
    return outage_;
  }
  // A quota does not show in the free space.
  const std::string probe = directory_ / "probe";
  const rocksdb::Status written = rocksdb::WriteStringToFile(
      disk_, std::string(size_t{64} << 10, '\0'), probe, /*should_sync=*/true);
  disk_->DeleteFile(probe).PermitUncheckedError();
  return Convert(written);
}

absl::StatusOr<std::shared_lock<std::shared_mutex>> Store::Use() const {
  std::shared_lock lock(open_mutex_);
  if (db_ == nullptr) return outage();
  return lock;
}

rocksdb::ColumnFamilyHandle* Store::Handle(Table table) const {
  return tables_[static_cast<size_t>(table)].get();
}

absl::StatusOr<std::string> Store::Get(const Key& key) const {
  ASSIGN_OR_RETURN(const auto in_use, Use());
  std::string value;
  RETURN_IF_ERROR(Checked(db_->Get({}, Handle(key.table), key.name, &value)));
  return value;
}

absl::StatusOr<std::vector<Row>> Store::Scan(const Key& prefix,
                                             const std::string& from,
                                             size_t limit, Order order) const {
  ASSIGN_OR_RETURN(const auto in_use, Use());
  // Longer, and so greater, than any name that follows a prefix.
  const std::string end = prefix.name + std::string(64, '\xff');
  const rocksdb::Slice lower(prefix.name);
  const rocksdb::Slice upper(end);
  rocksdb::ReadOptions options;
  options.iterate_lower_bound = &lower;
  options.iterate_upper_bound = &upper;
  // A long scan is part of a walk, which would only push out what is in use.
  options.fill_cache = limit < 100;
  const std::unique_ptr<rocksdb::Iterator> cursor(
      db_->NewIterator(options, Handle(prefix.table)));
  if (order == Order::kAscending) {
    cursor->Seek(prefix.name + from);
  } else {
    cursor->SeekForPrev(from.empty() ? end : prefix.name + from);
  }
  std::vector<Row> rows;
  while (cursor->Valid() && rows.size() < limit) {
    rows.push_back(
        {std::string(cursor->key().ToStringView().substr(prefix.name.size())),
         cursor->value().ToString()});
    order == Order::kAscending ? cursor->Next() : cursor->Prev();
  }
  RETURN_IF_ERROR(Checked(cursor->status()));
  return rows;
}

absl::Status Store::Write(const Batch& batch, Durability durability) {
  ASSIGN_OR_RETURN(const auto in_use, Use());
  RETURN_IF_ERROR(outage());
  rocksdb::WriteBatch changes;
  for (const auto& [key, value] : batch) {
    RETURN_IF_ERROR(
        Checked(value ? changes.Put(Handle(key.table), key.name, *value)
                      : changes.Delete(Handle(key.table), key.name)));
  }
  rocksdb::WriteOptions options;
  options.sync = durability == Durability::kSynced;
  absl::Status written = Checked(db_->Write(options, &changes));
  if (absl::IsUnavailable(written)) {
    // Opening writes out what is in memory.
    uint64_t in_memory = 0;
    db_->GetAggregatedIntProperty(rocksdb::DB::Properties::kCurSizeAllMemTables,
                                  &in_memory);
    const std::scoped_lock lock(status_mutex_);
    outage_.Update(written);
    bytes_to_reopen_ = in_memory + (uint64_t{256} << 10);
  }
  return written;
}

absl::Status Store::Clear(Table table) {
  ASSIGN_OR_RETURN(const auto in_use, Use());
  return Checked(db_->DeleteRange({}, Handle(table), "", "\xff"));
}

absl::Status Store::Compact(const Key& first, const Key& last) {
  ASSIGN_OR_RETURN(const auto in_use, Use());
  RETURN_IF_ERROR(outage());
  // The write-ahead log is dropped only once every table has left it.
  for (const auto& table : tables_) {
    RETURN_IF_ERROR(Checked(db_->Flush({}, table.get())));
  }
  rocksdb::CompactRangeOptions options;
  options.exclusive_manual_compaction = false;
  options.bottommost_level_compaction =
      rocksdb::BottommostLevelCompaction::kForceOptimized;
  const rocksdb::Slice begin(first.name);
  const rocksdb::Slice end(last.name);
  return Checked(db_->CompactRange(options, Handle(first.table), &begin, &end));
}

absl::Status Store::Snapshot(const Path& directory) {
  ASSIGN_OR_RETURN(const auto in_use, Use());
  // Its files may end in a write that was never acknowledged.
  RETURN_IF_ERROR(outage());
  rocksdb::Checkpoint* made = nullptr;
  RETURN_IF_ERROR(Checked(rocksdb::Checkpoint::Create(db_.get(), &made)));
  const std::unique_ptr<rocksdb::Checkpoint> snapshot(made);
  return Checked(snapshot->CreateCheckpoint(directory));
}

absl::Status Store::Scrub() {
  ASSIGN_OR_RETURN(const auto in_use, Use());
  return Checked(db_->VerifyChecksum());
}

void Store::Interrupt() {
  if (const auto in_use = Use(); in_use.ok()) db_->DisableManualCompaction();
}

absl::Status Store::Checked(const rocksdb::Status& status) const {
  absl::Status converted = Convert(status);
  if (absl::IsDataLoss(converted)) {
    const std::scoped_lock lock(status_mutex_);
    damage_.Update(converted);
  }
  return converted;
}

absl::Status Store::damage() const {
  const std::scoped_lock lock(status_mutex_);
  return damage_;
}

absl::Status Store::outage() const {
  const std::scoped_lock lock(status_mutex_);
  return outage_;
}

}  // namespace agentvault::ledger
