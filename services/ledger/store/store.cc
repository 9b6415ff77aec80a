#include "services/ledger/store/store.h"

#include "lib/base/status.h"
#include "rocksdb/cache.h"
#include "rocksdb/db.h"
#include "rocksdb/env.h"
#include "rocksdb/filter_policy.h"
#include "rocksdb/slice_transform.h"
#include "rocksdb/table.h"
#include "rocksdb/utilities/checkpoint.h"

namespace agentvault::ledger {
namespace {

absl::Status Convert(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (status.IsNotFound()) return absl::NotFoundError("not found");
  if (!status.IsCorruption() && !status.IsPathNotFound() &&
      !status.IsInvalidArgument()) {
    return Unavailable("the ledger's disk failed: ", status.ToString());
  }
  return absl::DataLossError("the ledger's store is damaged: " +
                             status.ToString());
}

// RocksDB's own logger aborts the process once the disk is full.
class NoLog : public rocksdb::Logger {
 public:
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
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

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const Path& directory,
                                                   bool create,
                                                   rocksdb::Env* disk) {
  rocksdb::DBOptions options;
  if (disk != nullptr) options.env = disk;
  // Space that is set aside would be missing when the disk runs low.
  options.allow_fallocate = false;
  // After a failed write, the ledger starts again.
  options.max_bgerror_resume_count = 0;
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
      rocksdb::DB::Open(options, directory, tables, &handles, &db);
  if (std::vector<std::string> names;
      opened.IsInvalidArgument() &&
      rocksdb::DB::ListColumnFamilies(options, directory, &names).ok() &&
      names.size() > tables.size()) {
    return Precondition(
        "the ledger's store has tables that this release does not know; run a "
        "newer release");
  }
  RETURN_IF_ERROR(Convert(opened));
  std::unique_ptr<Store> store(new Store());
  store->db_.reset(db);
  for (auto* handle : handles) store->tables_.emplace_back(handle);
  return store;
}

Store::~Store() = default;

rocksdb::ColumnFamilyHandle* Store::Handle(Table table) const {
  return tables_[static_cast<size_t>(table)].get();
}

absl::StatusOr<std::string> Store::Get(const Key& key) const {
  std::string value;
  RETURN_IF_ERROR(Checked(db_->Get({}, Handle(key.table), key.name, &value)));
  return value;
}

absl::StatusOr<std::vector<Row>> Store::Scan(const Key& prefix,
                                             const std::string& from,
                                             size_t limit, Order order) const {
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
  rocksdb::WriteBatch changes;
  for (const auto& [key, value] : batch) {
    RETURN_IF_ERROR(
        Checked(value ? changes.Put(Handle(key.table), key.name, *value)
                      : changes.Delete(Handle(key.table), key.name)));
  }
  rocksdb::WriteOptions options;
  options.sync = durability == Durability::kSynced;
  return Checked(db_->Write(options, &changes));
}

absl::Status Store::Clear(Table table) {
  return Checked(db_->DeleteRange({}, Handle(table), "", "\xff"));
}

absl::Status Store::Compact(const Key& first, const Key& last) {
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
  rocksdb::Checkpoint* made = nullptr;
  RETURN_IF_ERROR(Checked(rocksdb::Checkpoint::Create(db_.get(), &made)));
  const std::unique_ptr<rocksdb::Checkpoint> snapshot(made);
  return Checked(snapshot->CreateCheckpoint(directory));
}

absl::Status Store::Scrub() { return Checked(db_->VerifyChecksum()); }

void Store::Interrupt() { db_->DisableManualCompaction(); }

absl::Status Store::Checked(const rocksdb::Status& status) const {
  absl::Status converted = Convert(status);
  if (absl::IsDataLoss(converted)) {
    const std::scoped_lock lock(damage_mutex_);
    damage_.Update(converted);
  }
  return converted;
}

absl::Status Store::damage() const {
  const std::scoped_lock lock(damage_mutex_);
  return damage_;
}

}  // namespace agentvault::ledger
