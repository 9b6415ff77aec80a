#include "services/executor/record/spool.h"

#include <unistd.h>

#include <cstdio>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "lib/base/log.h"
#include "lib/base/status.h"

namespace agentvault::executor {
namespace {

// The ledger has looked at the commit itself, and will never take it.
bool IsRejection(const absl::Status& status) {
  return absl::IsInvalidArgument(status) ||
         absl::IsFailedPrecondition(status) || absl::IsPermissionDenied(status);
}

}  // namespace

Spool::Spool(Path directory, LedgerApi& ledger, std::deque<Path> files)
    : directory_(std::move(directory)),
      ledger_(ledger),
      files_(std::move(files)) {
  if (!files_.empty() &&
      absl::SimpleAtoi(files_.back().stem().string(), &next_number_)) {
    ++next_number_;
  }
}

absl::StatusOr<std::unique_ptr<Spool>> Spool::Open(const Path& directory,
                                                   LedgerApi& ledger) {
  RETURN_IF_ERROR(MakeDirectories(directory));
  ASSIGN_OR_RETURN(std::vector<Path> files, ListDirectory(directory));
  std::erase_if(files,
                [](const Path& file) { return file.extension() != ".pb"; });
  return std::unique_ptr<Spool>(
      new Spool(directory, ledger, {files.begin(), files.end()}));
}

absl::Status Spool::Append(const v1::AppendRequest& request) {
  std::unique_lock lock(mutex_);
  if (files_.empty()) {
    lock.unlock();
    const absl::Status appended = ledger_.Append(request).status();
    if (appended.ok() || IsRejection(appended)) return appended;
    LogWarning("spooling until the ledger is back",
               {{"error", appended.message()}});
    lock.lock();
  }
  const Path file = directory_ / absl::StrFormat("%016d.pb", next_number_++);
  RETURN_IF_ERROR(WriteFile(file, request.SerializeAsString()));
  files_.push_back(file);
  return absl::OkStatus();
}

absl::Status Spool::Flush() {
  const std::scoped_lock one_at_a_time(flush_mutex_);
  std::unique_lock lock(mutex_);
  while (!files_.empty()) {
    const Path file = files_.front();
    lock.unlock();
    ASSIGN_OR_RETURN(const std::string bytes,
                     ReadFile(file, 2 * kMaxBlobBytes));
    v1::AppendRequest request;
    const absl::Status appended = request.ParseFromString(bytes)
                                      ? ledger_.Append(request).status()
                                      : Invalid("the file is damaged");
    if (appended.ok()) {
      unlink(file.c_str());
    } else if (IsRejection(appended)) {
      const std::string kept =
          absl::StrCat(file.string(), ".rejected-", TimestampNow());
      std::rename(file.c_str(), kept.c_str());
      LogError("the ledger rejected a spooled commit",
               {{"file", kept}, {"error", appended.message()}});
    } else {
      return appended;
    }
    lock.lock();
    files_.pop_front();
  }
  return absl::OkStatus();
}

}  // namespace agentvault::executor
