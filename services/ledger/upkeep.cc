#include "services/ledger/upkeep.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "absl/time/clock.h"
#include "lib/base/log.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/metrics/metrics.h"
#include "lib/record/fault.h"
#include "services/ledger/care/disk_space.h"

namespace agentvault::ledger {
namespace {

constexpr Metric kCommits = {"ledger_commits", "Commits in the log."};
constexpr Metric kBytes = {"ledger_bytes", "The size of the ledger's store."};
constexpr Metric kFreeBytes = {"ledger_free_bytes",
                               "Free space on the ledger's disk."};
constexpr Metric kWritable = {"ledger_writable",
                              "1 while the ledger takes new tasks."};
constexpr Metric kTasks = {"tasks", "Tasks in the log, by state."};
constexpr Metric kCheckpointTime = {"checkpoint_time_seconds",
                                    "When the log last grew, in POSIX time."};
constexpr Metric kVerified = {"self_verification_ok",
                              "1 if the ledger's last check of itself passed."};
constexpr Metric kVerifiedTime = {"self_verification_time_seconds",
                                  "When that check ended, in POSIX time."};

// Retention erases nothing early for a clock that is wrong for less than this.
constexpr absl::Duration kClockHold = absl::Hours(6);

// Runs `chore` now, and again after each `period`.
std::jthread Repeat(Millis period, const char* name,
                    std::function<absl::Status(const std::stop_token&)> chore) {
  return std::jthread(
      [period, name, chore = std::move(chore)](const std::stop_token& stop) {
        absl::Status before;
        do {
          const absl::Status status = chore(stop);
          if (std::exchange(before, status) != status && !status.ok() &&
              !stop.stop_requested()) {
            LogError("upkeep failed",
                     {{"chore", name}, {"error", status.message()}});
          }
        } while (SleepFor(stop, period));
      });
}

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

Upkeep::Upkeep(Ledger& ledger) : ledger_(ledger) {
  const Settings& settings = ledger.settings_;
  threads_.push_back(
      Repeat(std::chrono::seconds(1), "watch", [&](const std::stop_token&) {
        TakeReserve(settings);
        return ledger.rollback_guard_->SaveLatest();
      }));
  threads_.push_back(
      Repeat(std::chrono::seconds(1), "recover",
             [&](const std::stop_token&) { return ledger.Recover(); }));
  threads_.push_back(Repeat(std::chrono::seconds(1), "provenance.log",
                            [&](const std::stop_token& stop) {
                              return ledger.MendProvenanceLog(stop);
                            }));
  threads_.push_back(Repeat(
      std::chrono::hours(1), "verify", [this](const std::stop_token& stop) {
        absl::Status checked = CheckItself(stop);
        SetGauge(kVerified, checked.ok() ? 1 : 0);
        SetGauge(kVerifiedTime, static_cast<double>(std::time(nullptr)));
        return checked;
      }));
  StartRetention();
  for (WitnessClient& witness : ledger.witnesses_) {
    threads_.push_back(Repeat(std::chrono::seconds(1), "witness",
                              [&witness](const std::stop_token& stop) {
                                return witness.Update(stop);
                              }));
  }
}

void Upkeep::StartRetention() {
  const Millis retention = ledger_.settings_.retention;
  Millis period = std::chrono::hours(1);
  if (retention > Millis(0)) {
    // Each sweep rewrites the blobs' files, so they are few.
    period = std::clamp<Millis>(retention / 4, std::chrono::seconds(1),
                                std::chrono::hours(6));
    absl::StatusOr<TrustedClock> clock = TrustedClock::Load(
        *ledger_.store_, std::min(absl::FromChrono(retention), kClockHold));
    if (clock.ok()) {
      trusted_time_ = absl::ToUnixMillis(clock->Observe(absl::Now(), {}));
      threads_.emplace_back(std::bind_front(&Upkeep::KeepTime, this), *clock);
    } else {
      LogError("retention is off", {{"error", clock.status().message()}});
    }
  }
  threads_.push_back(
      Repeat(period, "erase", [this, retention](const std::stop_token& stop) {
        const std::stop_callback interrupt(
            stop, [this] { ledger_.store_->Interrupt(); });
        if (retention == Millis(0)) return ledger_.eraser_.Sweep({}, stop);
        ReleaseReserveIfLow(ledger_.settings_);
        return ledger_.eraser_.Sweep(
            absl::FromUnixMillis(trusted_time_ - retention.count()), stop);
      }));
}

void Upkeep::KeepTime(const std::stop_token& stop, TrustedClock clock) {
  // If it is not saved, the next start is only slower to trust the clock.
  const auto save = [&] {
    if (ledger_.health().ok()) clock.Save(*ledger_.store_).IgnoreError();
  };
  Clock::time_point before = Clock::now();
  for (uint64_t tick = 0; !stop.stop_requested(); ++tick) {
    if (tick % 60 == 0) save();
    SleepFor(stop, std::chrono::seconds(1));
    const Clock::time_point now = Clock::now();
    trusted_time_ = absl::ToUnixMillis(clock.Observe(
        absl::Now(), absl::FromChrono(now - std::exchange(before, now))));
  }
  save();
}

absl::Status Upkeep::Check(VerifyOptions options, const std::stop_token& stop) {
  options.accepts_loss = AcceptAnyLoss;
  options.on_progress = [&stop](uint64_t, uint64_t) {
    return stop.stop_requested() ? absl::CancelledError() : absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const v1::Verdict verdict, ledger_.Verify(options));
  return verdict.ok() ? absl::OkStatus()
                      : absl::DataLossError(DescribeFault(verdict.fault()));
}

absl::Status Upkeep::CheckItself(const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const v1::SignedCheckpoint note,
                   ledger_.reader().GetCheckpoint());
  ASSIGN_OR_RETURN(CheckpointNote latest, CheckpointNote::Parse(note.note()));
  if (checked_ && checked_->checkpoint.size < latest.checkpoint.size) {
    RETURN_IF_ERROR(Check({.since = checked_}, stop));
  }
  checked_ = std::move(latest);
  if (Clock::now() >= scrub_at_) {
    RETURN_IF_ERROR(Check({.quick = true}, stop));
    RETURN_IF_ERROR(ledger_.store_->Scrub());
    if (scrub_at_ != Clock::time_point()) ledger_.provenance_log_.Distrust();
    scrub_at_ = Clock::now() + std::chrono::hours(24);
  }
  return absl::IsDataLoss(ledger_.health()) ? ledger_.health()
                                            : absl::OkStatus();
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
