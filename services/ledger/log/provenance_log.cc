#include "services/ledger/log/provenance_log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <vector>

#include "absl/strings/match.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/task/blocks.h"
#include "services/ledger/store/indexer.h"
#include "services/ledger/store/schema.h"

namespace agentvault::ledger {
namespace {

// Appends wait while a page is checked.
constexpr size_t kPageRows = 64;
constexpr size_t kMaxLineBytes = 8192;

std::string ReadAt(int fd, off_t offset, size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(std::max<ssize_t>(0, pread(fd, bytes.data(), size, offset)));
  return bytes;
}

off_t SizeOf(int fd) { return lseek(fd, 0, SEEK_END); }

// A target cannot hold the dash, so it cannot imitate another line's id.
bool IsLineOf(absl::string_view row, const Record& evidence) {
  return absl::StrContains(row, "— evidence signed " + evidence.id);
}

}  // namespace

ProvenanceLog::Fingerprint ProvenanceLog::FingerprintOf(int fd) {
  struct stat file = {};
  fstat(fd, &file);
  return {static_cast<int64_t>(file.st_dev),
          static_cast<int64_t>(file.st_ino),
          file.st_size,
          file.st_mtim.tv_sec,
          file.st_mtim.tv_nsec,
          file.st_ctim.tv_sec,
          file.st_ctim.tv_nsec};
}

absl::StatusOr<UniqueFd> ProvenanceLog::Open() {
  // A link is replaced, so that nothing else is ever written over.
  if (struct stat found = {};
      lstat(file_.c_str(), &found) == 0 &&
      (!S_ISREG(found.st_mode) ||
       (access(file_.c_str(), R_OK | W_OK) != 0 && errno == EACCES))) {
    std::remove(file_.c_str());
  }
  UniqueFd file(open(file_.c_str(),
                     O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
                     0600));
  if (!file.valid()) return SystemError("cannot write " + file_.string());
  if (FingerprintOf(file.get()) != fingerprint_) {
    fingerprint_ = FingerprintOf(file.get());
    checked_bytes_ = 0;
    next_position_ = 0;
  }
  return file;
}

absl::StatusOr<bool> ProvenanceLog::Advance() {
  const std::scoped_lock lock(mutex_);
  ASSIGN_OR_RETURN(const UniqueFd file, Open());
  return WritePage(file.get());
}

absl::StatusOr<bool> ProvenanceLog::WritePage(int fd) {
  ASSIGN_OR_RETURN(const std::vector<Row> page,
                   store_.Scan(schema::Evidence(0),
                               schema::Number(next_position_), kPageRows));
  for (const Row& entry : page) {
    const uint64_t position = schema::LastNumber(entry.name);
    ASSIGN_OR_RETURN(const std::string row, LineAt(position, fd));
    if (FingerprintOf(fd) != fingerprint_) return false;
    RETURN_IF_ERROR(Put(fd, row));
    next_position_ = position + 1;
  }
  if (page.size() == kPageRows || FingerprintOf(fd) != fingerprint_)
    return false;
  if (SizeOf(fd) > checked_bytes_) {
    LogWarning(
        "removing text from the end of provenance.log that matches no block in "
        "the ledger");
  }
  RETURN_IF_ERROR(TruncateUnchecked(fd));
  return true;
}

absl::StatusOr<std::string> ProvenanceLog::LineAt(uint64_t position, int fd) {
  ASSIGN_OR_RETURN(const v1::LogEntry entry, Reader(store_).EntryAt(position));
  ASSIGN_OR_RETURN(Record evidence, DecodeStored(entry));
  absl::StatusOr<v1::Block> block = ReadBlock(ledger_, evidence);
  if (absl::IsDataLoss(block.status())) {
    // The line may be all that is left of a damaged blob.
    const std::string rest = ReadAt(fd, checked_bytes_, kMaxLineBytes);
    std::string found = rest.substr(0, rest.find('\n') + 1);
    if (IsLineOf(found, evidence)) return found;
    v1::Evidence& body = *evidence.commit.mutable_evidence();
    body.clear_target();
    body.clear_process();
    body.clear_detail();
    body.clear_remedy();
    block = ReadBlock(ledger_, evidence);
    if (block.ok()) block->set_target("[damaged]");
  }
  RETURN_IF_ERROR(block.status());
  return FormatRow(*block) + "\n";
}

absl::Status ProvenanceLog::Put(int fd, const std::string& row) {
  const off_t end = checked_bytes_ + static_cast<off_t>(row.size());
  if (ReadAt(fd, checked_bytes_, row.size()) != row) {
    RETURN_IF_ERROR(TruncateUnchecked(fd));
    if (const absl::Status written = WriteAll(fd, row); !written.ok()) {
      TruncateUnchecked(fd).IgnoreError();  // Remove half a line.
      return Annotate(written, file_.string());
    }
    // Any other size means that another program wrote at the same moment.
    fingerprint_ = SizeOf(fd) == end ? FingerprintOf(fd) : Fingerprint();
  }
  checked_bytes_ = end;
  return absl::OkStatus();
}

absl::Status ProvenanceLog::TruncateUnchecked(int fd) {
  if (SizeOf(fd) <= checked_bytes_) return absl::OkStatus();
  if (ftruncate(fd, checked_bytes_) != 0) {
    return SystemError("cannot write " + file_.string());
  }
  fingerprint_ = FingerprintOf(fd);
  return absl::OkStatus();
}

absl::Status ProvenanceLog::CatchUp(const std::stop_token& stop) {
  for (bool done = false; !done && !stop.stop_requested();) {
    ASSIGN_OR_RETURN(done, Advance());
    // Otherwise an append could wait for the lock until the last page.
    if (!done) SleepFor(stop, Millis(1));
  }
  return absl::OkStatus();
}

void ProvenanceLog::ForceFullCheck() {
  const std::scoped_lock lock(mutex_);
  fingerprint_ = {};
}

absl::Status ProvenanceLog::Redact(const Record& evidence) {
  std::unique_lock lock(mutex_);
  ASSIGN_OR_RETURN(const UniqueFd file, Open());
  if (evidence.position < next_position_) {
    std::ifstream input(file_);
    off_t offset = 0;
    for (std::string row; std::getline(input, row) && !IsLineOf(row, evidence);)
      offset += static_cast<off_t>(row.size()) + 1;
    const bool found = input.good() && offset < checked_bytes_;
    checked_bytes_ = found ? offset : 0;
    next_position_ = found ? evidence.position : 0;
  }
  lock.unlock();
  RETURN_IF_ERROR(CatchUp());
  return fsync(file.get()) == 0 ? absl::OkStatus()
                                : SystemError("cannot write " + file_.string());
}

}  // namespace agentvault::ledger
