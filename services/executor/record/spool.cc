#include "services/executor/record/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "lib/base/log.h"
#include "lib/base/status.h"

namespace agentvault::executor {
namespace {

// Room for about a thousand blocks on a disk that something else has filled.
constexpr const char* kReserveFile = "reserve";
constexpr off_t kReserveBytes = 8 << 20;
constexpr off_t kBlockBytes = 4096;

// The ledger has looked at the commit itself, and will never take it.
bool IsRejection(const absl::Status& status) {
  return absl::IsInvalidArgument(status) ||
         absl::IsFailedPrecondition(status) || absl::IsPermissionDenied(status);
}

// Frees only what one file needs, since whatever fills the disk takes the rest.
bool DrawOnReserve(const Path& directory, size_t bytes) {
  const Path file = directory / kReserveFile;
  std::error_code absent;
  const auto left =
      static_cast<off_t>(std::filesystem::file_size(file, absent));
  const off_t needed =
      (static_cast<off_t>(bytes) / kBlockBytes + 2) * kBlockBytes;
  return !absent && left >= needed &&
         truncate(file.c_str(), left - needed) == 0;
}

}  // namespace

Spool::Spool(Path directory, LedgerApi& ledger, const std::vector<Path>& files)
    : directory_(std::move(directory)), ledger_(ledger) {
  for (const Path& file : files) entries_.push_back({file});
  if (!files.empty() &&
      absl::SimpleAtoi(files.back().stem().string(), &next_number_)) {
    ++next_number_;
  }
  TakeReserve();
}

absl::StatusOr<std::unique_ptr<Spool>> Spool::Open(const Path& directory,
                                                   LedgerApi& ledger) {
  RETURN_IF_ERROR(MakeDirectories(directory));
  ASSIGN_OR_RETURN(std::vector<Path> files, ListDirectory(directory));
  std::erase_if(files,
                [](const Path& file) { return file.extension() != ".pb"; });
  return std::unique_ptr<Spool>(new Spool(directory, ledger, files));
}

Spool::~Spool() {
  if (SaveAll().ok() || Flush().ok()) return;
  for (const Entry& entry : entries_) {
    if (entry.saved) continue;
    LogError(
        "a commit is lost: the ledger did not accept it, and it could not be "
        "saved to disk",
        {{"commit", entry.request->commit().data()}});
  }
}

absl::Status Spool::Append(const v1::AppendRequest& request) {
  std::unique_lock lock(mutex_);
  if (entries_.empty()) {
    lock.unlock();
    const absl::Status appended = ledger_.Append(request).status();
    if (appended.ok() || IsRejection(appended)) return appended;
    LogWarning(
        "the ledger is unavailable; spooling commits to disk until it is back",
        {{"error", appended.message()}});
    lock.lock();
  }
  entries_.push_back({directory_ / absl::StrFormat("%016d.pb", next_number_++),
                      std::make_shared<v1::AppendRequest>(request),
                      /*saved=*/false});
  if (const absl::Status saved = SaveAll(); !saved.ok()) {
    LogWarning("keeping a commit in memory until there is free disk space",
               {{"error", saved.message()}});
  }
  return absl::OkStatus();
}

absl::Status Spool::Flush() {
  const std::scoped_lock one_at_a_time(flush_mutex_);
  std::unique_lock lock(mutex_);
  if (entries_.empty()) return absl::OkStatus();
  while (!entries_.empty()) {
    const Entry entry = entries_.front();
    lock.unlock();
    const absl::Status sent = Send(entry);
    lock.lock();
    if (!sent.ok()) {
      SaveAll().IgnoreError();
      return sent;
    }
    unlink(entry.file.c_str());
    entries_.pop_front();
  }
  TakeReserve();
  return absl::OkStatus();
}

absl::Status Spool::Send(const Entry& entry) {
  std::string bytes;
  absl::Status appended;
  if (entry.request != nullptr) {
    appended = ledger_.Append(*entry.request).status();
  } else if (Exists(entry.file)) {
    ASSIGN_OR_RETURN(bytes, ReadFile(entry.file, 2 * kMaxBlobBytes));
    v1::AppendRequest request;
    appended = request.ParseFromString(bytes) ? ledger_.Append(request).status()
                                              : Invalid("the file is damaged");
  } else {
    LogError("a spooled commit was deleted", {{"file", entry.file.string()}});
  }
  if (!IsRejection(appended)) return appended;
  const std::string kept =
      absl::StrCat(entry.file.string(), ".rejected-", TimestampNow());
  if (std::rename(entry.file.c_str(), kept.c_str()) != 0 &&
      entry.request != nullptr) {
    WriteFile(kept, entry.request->SerializeAsString()).IgnoreError();
  }
  LogError("the ledger rejected a spooled commit",
           {{"file", kept}, {"error", appended.message()}});
  return absl::OkStatus();
}

// One step's large result does not keep another's small block off the disk.
absl::Status Spool::SaveAll() {
  constexpr int kMaxFailures = 8;
  absl::Status first_error;
  int failures = 0;
  for (Entry& entry : entries_) {
    if (entry.saved) continue;
    const absl::Status saved = Save(entry);
    entry.saved = saved.ok();
    first_error.Update(saved);
    if (!saved.ok() && ++failures == kMaxFailures) break;
  }
  return first_error;
}

absl::Status Spool::Save(const Entry& entry) const {
  RETURN_IF_ERROR(MakeDirectories(directory_));
  const std::string bytes = entry.request->SerializeAsString();
  absl::Status saved = WriteFile(entry.file, bytes);
  if (absl::IsResourceExhausted(saved) &&
      DrawOnReserve(directory_, bytes.size())) {
    saved = WriteFile(entry.file, bytes);
  }
  return saved;
}

void Spool::TakeReserve() const {
  if (std::cmp_less(FreeBytes(directory_).value_or(0), 4 * kReserveBytes))
    return;
  const UniqueFd reserve(open((directory_ / kReserveFile).c_str(),
                              O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (reserve.valid()) fallocate(reserve.get(), 0, 0, kReserveBytes);
}

}  // namespace agentvault::executor
