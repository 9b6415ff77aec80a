#include "services/ledger/log/provenance_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <ranges>
#include <vector>

#include "absl/strings/match.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/base/unique_fd.h"
#include "lib/provenance/blocks.h"
#include "services/ledger/store/indexer.h"

namespace agentvault::ledger {
namespace {

UniqueFd OpenForAppend(const Path& file) {
  return UniqueFd(
      open(file.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
}

void Report(const absl::Status& status) {
  if (status.ok()) return;
  LogWarning("provenance.log is behind", {{"error", status.message()}});
}

}  // namespace

absl::StatusOr<std::string> ProvenanceLog::RowOf(const Record& evidence) {
  ASSIGN_OR_RETURN(const v1::Block block, ReadBlock(ledger_, evidence));
  return FormatRow(block) + "\n";
}

absl::Status ProvenanceLog::WriteRow(const Record& evidence) {
  const std::scoped_lock lock(mutex_);
  ASSIGN_OR_RETURN(const std::string row, RowOf(evidence));
  const UniqueFd output = OpenForAppend(file_);
  if (!output.valid()) return SystemError(file_.string());
  return WriteAll(output.get(), row);
}

absl::Status ProvenanceLog::WriteMissingRows() {
  const bool existed = Exists(file_);
  const UniqueFd input = OpenForAppend(file_);
  // The last row's commit id lies within this many bytes of the end.
  constexpr off_t kTailBytes = 128;
  const off_t size = lseek(input.get(), 0, SEEK_END);
  if (existed && size == 0) return absl::OkStatus();
  lseek(input.get(), std::max<off_t>(0, size - kTailBytes), SEEK_SET);
  ASSIGN_OR_RETURN(const std::string tail,
                   ReadAll(input.get(), file_.string(), kTailBytes));

  std::vector<uint64_t> missing;
  v1::ListEvidenceRequest request;
  request.set_page_size(100);
  do {
    ASSIGN_OR_RETURN(const auto page, reader_.ListEvidence(request));
    request.set_page_token(page.next_page_token());
    for (const v1::LogEntry& entry : page.entries()) {
      if (absl::StrContains(tail, HashId({entry.commit().data()}))) {
        request.clear_page_token();
        break;
      }
      missing.push_back(entry.position());
    }
  } while (!request.page_token().empty());
  for (const uint64_t position : std::views::reverse(missing)) {
    ASSIGN_OR_RETURN(const v1::LogEntry entry, reader_.EntryAt(position));
    ASSIGN_OR_RETURN(const Record evidence, DecodeStored(entry));
    RETURN_IF_ERROR(WriteRow(evidence));
  }
  return absl::OkStatus();
}

void ProvenanceLog::Append(const Record& evidence) {
  Report(WriteRow(evidence));
}

void ProvenanceLog::CatchUp() { Report(WriteMissingRows()); }

absl::Status ProvenanceLog::Redact(
    const std::map<std::string, Record>& evidence) {
  constexpr size_t kIdSize = 71;
  const std::scoped_lock lock(mutex_);
  if (evidence.empty() || !Exists(file_)) return absl::OkStatus();
  std::ifstream input(file_);
  ASSIGN_OR_RETURN(NewFile output, NewFile::Create(file_));
  for (std::string row; std::getline(input, row);) {
    const auto erased = evidence.find(
        row.substr(std::min(row.rfind("sha256:"), row.size()), kIdSize));
    row += '\n';
    if (erased != evidence.end()) {
      ASSIGN_OR_RETURN(row, RowOf(erased->second));
    }
    RETURN_IF_ERROR(output.Append(row));
  }
  return input.eof() ? output.Commit()
                     : SystemError("cannot read " + file_.string());
}

}  // namespace agentvault::ledger
