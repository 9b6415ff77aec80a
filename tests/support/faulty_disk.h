#ifndef TESTS_SUPPORT_FAULTY_DISK_H_
#define TESTS_SUPPORT_FAULTY_DISK_H_

#include <memory>
#include <random>

namespace rocksdb {
class Env;
}

namespace agentvault::testing {

// A file system for RocksDB that stops working at a chosen write, and that
// knows what a power cut would take. Thread-safe.
class FaultyDisk {
 public:
  FaultyDisk();
  ~FaultyDisk();

  rocksdb::Env* env() const { return env_.get(); }

  // From the `count`th write on, each fails for lack of space. That one is half
  // written.
  void FillUpAfter(int count);
  // From then on, nothing on the disk changes at all.
  void CutPowerAfter(int count);
  bool has_failed() const;

  // Call with the store closed. Keeps a random part of each file's unsynced
  // tail.
  void DropUnsynced(std::mt19937& random) const;

 private:
  class FileSystem;

  std::shared_ptr<FileSystem> files_;
  std::unique_ptr<rocksdb::Env> env_;
};

}  // namespace agentvault::testing

#endif  // TESTS_SUPPORT_FAULTY_DISK_H_
