#include "services/ledger/log/provenance_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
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

absl::Status WriteRow(const Path& file, LedgerApi& ledger,
                      const Record& evidence) {
  ASSIGN_OR_RETURN(const v1::Block block, ReadBlock(ledger, evidence));
  const UniqueFd output = OpenForAppend(file);
  if (!output.valid()) return SystemError(file.string());
  return WriteAll(output.get(), FormatRow(block) + "\n");
}

absl::Status WriteMissingRows(const Path& file, LedgerApi& ledger,
                              const Reader& reader) {
  const bool existed = Exists(file);
  const UniqueFd input = OpenForAppend(file);
  // The last row's commit id lies within this many bytes of the end.
  constexpr off_t kTailBytes = 128;
  const off_t size = lseek(input.get(), 0, SEEK_END);
  if (existed && size == 0) return absl::OkStatus();
  lseek(input.get(), std::max<off_t>(0, size - kTailBytes), SEEK_SET);
  ASSIGN_OR_RETURN(const std::string tail,
                   ReadAll(input.get(), file.string(), kTailBytes));

  std::vector<uint64_t> missing;
  v1::ListEvidenceRequest request;
  request.set_page_size(100);
  do {
    ASSIGN_OR_RETURN(const auto page, reader.ListEvidence(request));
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
    ASSIGN_OR_RETURN(const v1::LogEntry entry, reader.EntryAt(position));
    ASSIGN_OR_RETURN(const Record evidence, DecodeStored(entry));
    RETURN_IF_ERROR(WriteRow(file, ledger, evidence));
  }
  return absl::OkStatus();
}

void Report(const absl::Status& status) {
  if (status.ok()) return;
  LogWarning("provenance.log is behind", {{"error", status.message()}});
}

}  // namespace

void AppendRow(const Path& file, LedgerApi& ledger, const Record& evidence) {
  Report(WriteRow(file, ledger, evidence));
}

void CatchUpRows(const Path& file, LedgerApi& ledger, const Reader& reader) {
  Report(WriteMissingRows(file, ledger, reader));
}

}  // namespace agentvault::ledger
