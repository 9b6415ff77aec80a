#ifndef SERVICES_LEDGER_STORE_STORE_H_
#define SERVICES_LEDGER_STORE_STORE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/base/files.h"

namespace rocksdb {
class ColumnFamilyHandle;
class DB;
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
  // Makes the database only if `create` is set.
  static absl::StatusOr<std::unique_ptr<Store>> Open(const Path& directory,
                                                     bool create);
  ~Store();

  // NotFound if it is absent.
  absl::StatusOr<std::string> Get(const Key& key) const;

  // Up to `limit` rows that start with `prefix`, which is cut from their names.
  // They begin at the name `from` or, if it is empty, at the very end.
  absl::StatusOr<std::vector<Row>> Scan(const Key& prefix,
                                        const std::string& from, size_t limit,
                                        Order order = Order::kAscending) const;

  // All of it or none.
  absl::Status Write(const Batch& batch, Durability durability);

  absl::Status Clear(Table table);

 private:
  Store() = default;
  rocksdb::ColumnFamilyHandle* Handle(Table table) const;

  std::unique_ptr<rocksdb::DB> db_;
  std::vector<std::unique_ptr<rocksdb::ColumnFamilyHandle>> tables_;
};

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_STORE_STORE_H_
