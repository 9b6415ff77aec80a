#include "tests/support/faulty_disk.h"

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <utility>

#include "rocksdb/env.h"
#include "rocksdb/file_system.h"

namespace agentvault::testing {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

class FaultyDisk::FileSystem : public rocksdb::FileSystemWrapper {
 public:
  FileSystem() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}

  const char* Name() const override { return "FaultyDisk"; }

  IOStatus NewWritableFile(const std::string& name,
                           const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    const std::scoped_lock lock(mutex);
    IOStatus status = Spend();
    if (status.ok()) {
      status = target()->NewWritableFile(name, options, file, debug);
    }
    if (!status.ok()) return status;
    *file = std::make_unique<File>(
        std::move(*file), *this, synced[name] = std::make_shared<uint64_t>(0));
    return status;
  }

  IOStatus RenameFile(const std::string& from, const std::string& to,
                      const IOOptions& options,
                      IODebugContext* debug) override {
    const std::scoped_lock lock(mutex);
    if (IOStatus status = Spend(); !status.ok()) return status;
    synced.erase(to);
    if (auto moved = synced.extract(from)) synced[to] = moved.mapped();
    return target()->RenameFile(from, to, options, debug);
  }

  IOStatus DeleteFile(const std::string& name, const IOOptions& options,
                      IODebugContext* debug) override {
    const std::scoped_lock lock(mutex);
    if (writes_left < 0 && is_power_cut) return Spend();
    synced.erase(name);
    return target()->DeleteFile(name, options, debug);
  }

  std::mutex mutex;  // Guards what follows.
  int64_t writes_left = INT64_MAX;
  bool is_power_cut = false;
  // How much of each file is safe.
  std::map<std::string, std::shared_ptr<uint64_t>> synced;

 private:
  class File : public rocksdb::FSWritableFileOwnerWrapper {
   public:
    File(std::unique_ptr<rocksdb::FSWritableFile> file, FileSystem& disk,
         std::shared_ptr<uint64_t> synced)
        : FSWritableFileOwnerWrapper(std::move(file)),
          disk_(disk),
          synced_(std::move(synced)) {}

    IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                    IODebugContext* debug) override {
      const std::scoped_lock lock(disk_.mutex);
      if (disk_.writes_left == 0) {
        target()
            ->Append({data.data(), data.size() / 2}, options, debug)
            .PermitUncheckedError();
      }
      if (IOStatus status = disk_.Spend(); !status.ok()) return status;
      written_ += data.size();
      return target()->Append(data, options, debug);
    }

    IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                    const rocksdb::DataVerificationInfo& /*checksum*/,
                    IODebugContext* debug) override {
      return Append(data, options, debug);
    }

    IOStatus Sync(const IOOptions& /*options*/,
                  IODebugContext* /*debug*/) override {
      const std::scoped_lock lock(disk_.mutex);
      IOStatus status = disk_.Spend();
      if (status.ok()) *synced_ = written_;
      return status;
    }

    IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
      return Sync(options, debug);
    }

   private:
    FileSystem& disk_;
    std::shared_ptr<uint64_t> synced_;
    uint64_t written_ = 0;
  };

  IOStatus Spend() {
    if (writes_left-- > 0) return IOStatus::OK();
    if (is_power_cut) return IOStatus::IOError("the power is off");
    return IOStatus::NoSpace("the disk is full");
  }
};

FaultyDisk::FaultyDisk()
    : files_(std::make_shared<FileSystem>()),
      env_(rocksdb::NewCompositeEnv(files_)) {}

FaultyDisk::~FaultyDisk() = default;

void FaultyDisk::FillUpAfter(int count) {
  const std::scoped_lock lock(files_->mutex);
  files_->writes_left = count;
}

void FaultyDisk::CutPowerAfter(int count) {
  const std::scoped_lock lock(files_->mutex);
  files_->writes_left = count;
  files_->is_power_cut = true;
}

bool FaultyDisk::has_failed() const {
  const std::scoped_lock lock(files_->mutex);
  return files_->writes_left < 0;
}

void FaultyDisk::DropUnsynced(std::mt19937& random) const {
  const std::scoped_lock lock(files_->mutex);
  for (const auto& [name, synced] : files_->synced) {
    const uint64_t unsynced = std::filesystem::file_size(name) - *synced;
    std::filesystem::resize_file(
        name, *synced + (random() % 2 == 0 ? 0 : random() % (unsynced + 1)));
  }
}

}  // namespace agentvault::testing
