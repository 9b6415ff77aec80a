#include "services/ledger/metrics.h"

#include <ctime>

#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/metrics/metrics.h"
#include "services/ledger/maintenance/disk_space.h"

namespace agentvault::ledger {
namespace {

constexpr Metric kCommits = {"ledger_commits", "Commits in the log."};
constexpr Metric kBytes = {"ledger_bytes",
                           "The size of the ledger's database."};
constexpr Metric kFreeBytes = {"ledger_free_bytes",
                               "Free space on the ledger's disk."};
constexpr Metric kWritable = {"ledger_writable",
                              "1 while the ledger accepts new tasks."};
constexpr Metric kTasks = {"tasks", "Tasks in the log, by state."};
constexpr Metric kCheckpointTime = {"checkpoint_time_seconds",
                                    "When the log last grew, in POSIX time."};
constexpr Metric kVerified = {"self_verification_ok",
                              "1 if the ledger's last check of itself passed."};
constexpr Metric kVerifiedTime = {"self_verification_time_seconds",
                                  "When that check ended, in POSIX time."};

uint64_t BytesIn(const Path& directory) {
  uint64_t bytes = 0;
  for (const Path& file :
       ListDirectory(directory).value_or(std::vector<Path>())) {
    std::error_code gone;
    const uint64_t size = std::filesystem::file_size(file, gone);
    if (!gone) bytes += size;
  }
  return bytes;
}

absl::Status ReportFromIndexes(const Ledger& ledger) {
  v1::GetTalliesRequest request;
  request.add_ranges();
  ASSIGN_OR_RETURN(v1::GetTalliesResponse found, ledger.GetTallies(request));
  auto& tasks = *found.mutable_tallies(0)->mutable_tasks();
  for (int state = 1; state <= v1::TaskState_MAX; ++state) {
    const std::string name = NameOf(static_cast<v1::TaskState>(state));
    SetGauge(kTasks, static_cast<double>(tasks[name]), {{"state", name}});
  }
  ASSIGN_OR_RETURN(const v1::LogEntry entry,
                   ledger.reader().EntryAt(ledger.size() - 1));
  ASSIGN_OR_RETURN(const Record last, DecodeStored(entry));
  ASSIGN_OR_RETURN(const absl::Time time, ParseTimestamp(last.commit.time()));
  SetGauge(kCheckpointTime, static_cast<double>(absl::ToUnixSeconds(time)));
  return absl::OkStatus();
}

}  // namespace

void ReportSelfCheck(bool passed) {
  SetGauge(kVerified, passed ? 1 : 0);
  SetGauge(kVerifiedTime, static_cast<double>(std::time(nullptr)));
}

void ReportMetrics(const Settings& settings, const Ledger* ledger) {
  SetGauge(kBytes, static_cast<double>(BytesIn(settings.LedgerDirectory())));
  SetGauge(kFreeBytes, static_cast<double>(FreeBytes(settings)));
  SetGauge(kWritable,
           ledger != nullptr && ledger->GetStatus().problem().empty() ? 1 : 0);
  if (ledger == nullptr || absl::IsDataLoss(ledger->health()))
    SetGauge(kVerified, 0);
  if (ledger == nullptr) return;
  SetGauge(kCommits, static_cast<double>(ledger->size()));
  // Damage shows in the gauges above.
  ReportFromIndexes(*ledger).IgnoreError();
}

}  // namespace agentvault::ledger
