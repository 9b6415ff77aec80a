#include "services/ledger/store/store.h"

#include "lib/base/status.h"
#include "rocksdb/cache.h"
#include "rocksdb/db.h"
#include "rocksdb/filter_policy.h"
#include "rocksdb/table.h"

namespace agentvault::ledger {
namespace {

absl::Status Convert(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (status.IsNotFound()) return absl::NotFoundError("not found");
  if (status.IsIOError() && !status.IsPathNotFound()) {
    return Unavailable("the ledger's disk failed: ", status.ToString());
  }
  return absl::DataLossError("the ledger's store is damaged: " +
                             status.ToString());
}

std::vector<rocksdb::ColumnFamilyDescriptor> Tables() {
  rocksdb::BlockBasedTableOptions layout;
  layout.block_cache = rocksdb::NewLRUCache(16 << 20);
  layout.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  rocksdb::ColumnFamilyOptions table;
  table.table_factory.reset(rocksdb::NewBlockBasedTableFactory(layout));
  table.write_buffer_size = 16 << 20;
  table.compression = rocksdb::kLZ4Compression;
  // Large blobs get files of their own, which compaction does not rewrite.
  rocksdb::ColumnFamilyOptions blobs = table;
  blobs.enable_blob_files = true;
  blobs.min_blob_size = 16 << 10;
  blobs.compression = blobs.blob_compression_type = rocksdb::kZSTD;
  return {{rocksdb::kDefaultColumnFamilyName, table},
          {"blobs", blobs},
          {"index", table}};
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const Path& directory,
                                                   bool create) {
  rocksdb::DBOptions options;
  options.create_if_missing = options.create_missing_column_families = create;
  // The default would silently drop all that follows a damaged record. This
  // forgives only a torn last write, which was never acknowledged.
  options.wal_recovery_mode =
      rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.keep_log_file_num = 3;
  options.stats_dump_period_sec = options.stats_persist_period_sec = 0;
  options.max_file_opening_threads = 2;
  options.max_total_wal_size = 64 << 20;

  rocksdb::DB* db = nullptr;
  std::vector<rocksdb::ColumnFamilyHandle*> handles;
  RETURN_IF_ERROR(
      Convert(rocksdb::DB::Open(options, directory, Tables(), &handles, &db)));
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
  RETURN_IF_ERROR(Convert(db_->Get({}, Handle(key.table), key.name, &value)));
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
  const std::unique_ptr<rocksdb::Iterator> cursor(
      db_->NewIterator(options, Handle(prefix.table)));
  if (order == Order::kAscending) {
    cursor->Seek(prefix.name + from);
  } else {
    cursor->SeekForPrev(from.empty() ? end : prefix.name + from);
  }
  std::vector<Row> rows;
  while (cursor->Valid() && rows.size() < limit) {
    rows.push_back({cursor->key().ToString().substr(prefix.name.size()),
                    cursor->value().ToString()});
    order == Order::kAscending ? cursor->Next() : cursor->Prev();
  }
  RETURN_IF_ERROR(Convert(cursor->status()));
  return rows;
}

absl::Status Store::Write(const Batch& batch, Durability durability) {
  rocksdb::WriteBatch changes;
  for (const auto& [key, value] : batch) {
    RETURN_IF_ERROR(
        Convert(value ? changes.Put(Handle(key.table), key.name, *value)
                      : changes.Delete(Handle(key.table), key.name)));
  }
  rocksdb::WriteOptions options;
  options.sync = durability == Durability::kSynced;
  return Convert(db_->Write(options, &changes));
}

absl::Status Store::Clear(Table table) {
  return Convert(db_->DeleteRange({}, Handle(table), "", "\xff"));
}

}  // namespace agentvault::ledger
