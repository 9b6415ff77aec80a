#ifndef SERVICES_LEDGER_STORE_STORE_H_
#define SERVICES_LEDGER_STORE_STORE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/base/files.h"

namespace rocksdb {
class ColumnFamilyHandle;
class DB;
class Env;
class Status;
}  // namespace rocksdb

namespace agentvault::ledger {

// RocksDB's column families.
enum class Table : uint8_t { kLog, kBlobs, kIndex };

struct Key {
  Key operator+(const std::string& rest) const { return {table, name + rest}; }

  Table table;
  std::string name;
};

struct Row {
  std::string name;
  std::string value;
};

struct Change {
  Key key;
  // Nothing deletes the key.
  std::optional<std::string> value;
};

using Batch = std::vector<Change>;

enum class Order : uint8_t { kAscending, kDescending };
enum class Durability : uint8_t { kSynced, kBuffered };

// The database, as ordered bytes. Damage is DataLoss, and a failing disk is
// Unavailable. Thread-safe.
class Store {
 public:
  // Creates the database only if `create` is set. `disk`, which must outlive
  // it, lets a test make the file system fail.
  static absl::StatusOr<std::unique_ptr<Store>> Open(
      const Path& directory, bool create, rocksdb::Env* disk = nullptr);
  ~Store();

  // NotFound if it is absent.
  absl::StatusOr<std::string> Get(const Key& key) const;

  // Up to `limit` rows that start with `prefix`, which is cut from their names.
  // They begin at the name `from` or, if it is empty, at the very end.
  absl::StatusOr<std::vector<Row>> Scan(const Key& prefix,
                                        const std::string& from, size_t limit,
                                        Order order = Order::kAscending) const;

  // Atomic. After one write has failed, all writes fail until Reopen.
  absl::Status Write(const Batch& batch, Durability durability);

  // An error while writes fail. Reads still work.
  absl::Status outage() const;

  // Ends an outage, if the disk has free space again. Only reopening the
  // database shows whether the write that failed reached the disk.
  absl::Status Reopen();

  absl::Status Clear(Table table);

  // Rewrites the files that hold keys from `first` to `last`, so that what was
  // deleted between them is in no file any more.
  absl::Status Compact(const Key& first, const Key& last);

  // Creates a snapshot of the database in a new directory, from hard links.
  absl::Status Snapshot(const Path& directory);

  // Reads every file against its checksums.
  absl::Status Scrub();

  // The first damage that any call has met.
  absl::Status damage() const;

  // Makes long calls, now and later, return soon.
  void Interrupt();

 private:
  Store(Path directory, rocksdb::Env* disk);

  absl::Status OpenDatabase(bool create);
  absl::Status CheckFreeSpace();
  // Keeps the database open while it is held.
  absl::StatusOr<std::shared_lock<std::shared_mutex>> Use() const;
  absl::Status Checked(const rocksdb::Status& status) const;
  rocksdb::ColumnFamilyHandle* Handle(Table table) const;

  const Path directory_;
  rocksdb::Env* const disk_;

  mutable std::shared_mutex open_mutex_;  // Guards the next two.
  std::unique_ptr<rocksdb::DB> db_;       // Null if Reopen could only close it.
  std::vector<std::unique_ptr<rocksdb::ColumnFamilyHandle>> tables_;

  mutable std::mutex status_mutex_;  // Guards what follows.
  mutable absl::Status damage_;
  absl::Status outage_;
  uint64_t bytes_to_reopen_ = 0;
};

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_STORE_STORE_H_
