#include "services/ledger/background_jobs.h"

#include <utility>

#include "absl/time/clock.h"
#include "lib/base/log.h"
#include "services/ledger/maintenance/disk_space.h"

namespace agentvault::ledger {
namespace {

using Job = std::function<absl::Status(const std::stop_token&)>;

// Runs `job` at once, and again after each `period`. A repeated error is logged
// once.
std::jthread Repeat(Millis period, const char* name, Job job) {
  return std::jthread(
      [period, name, job = std::move(job)](const std::stop_token& stop) {
        absl::Status before;
        do {
          const absl::Status status = job(stop);
          if (std::exchange(before, status) != status && !status.ok() &&
              !stop.stop_requested()) {
            LogError("a background job failed",
                     {{"job", name}, {"error", status.message()}});
          }
        } while (SleepFor(stop, period));
      });
}

}  // namespace

BackgroundJobs::BackgroundJobs(Ledger& ledger)
    : ledger_(ledger),
      self_check_(ledger),
      retention_(ledger.settings(), ledger.store(), ledger.eraser(),
                 absl::Now()) {
  constexpr std::chrono::seconds kSecond(1);
  const auto start = [this](Millis period, const char* name, Job job) {
    threads_.push_back(Repeat(period, name, std::move(job)));
  };
  start(kSecond, "checkpoint", [&ledger](const std::stop_token&) {
    TakeReserve(ledger.settings());
    return ledger.SaveLatestCheckpoint();
  });
  start(kSecond, "recovery",
        [&ledger](const std::stop_token&) { return ledger.Recover(); });
  start(kSecond, "provenance.log",
        std::bind_front(&Ledger::RepairProvenanceLog, &ledger));
  start(std::chrono::hours(1), "self-check",
        [this](const std::stop_token& stop) {
          return self_check_.Run(Clock::now(), stop);
        });
  if (retention_.has_clock()) {
    threads_.emplace_back(
        std::bind_front(&BackgroundJobs::RunRetentionClock, this));
  }
  start(retention_.sweep_period(), "retention",
        [this](const std::stop_token& stop) {
          const std::stop_callback interrupt(
              stop, [this] { ledger_.store().Interrupt(); });
          return retention_.Sweep(stop);
        });
  for (WitnessClient& witness : ledger.witnesses()) {
    start(kSecond, "witness",
          std::bind_front(&WitnessClient::Update, &witness));
  }
}

void BackgroundJobs::RunRetentionClock(const std::stop_token& stop) {
  // If it is not saved, the next start only takes longer to trust the clock.
  const auto save = [this] {
    if (ledger_.health().ok()) retention_.SaveClock().IgnoreError();
  };
  Clock::time_point before = Clock::now();
  for (uint64_t tick = 0; !stop.stop_requested(); ++tick) {
    if (tick % 60 == 0) save();
    SleepFor(stop, std::chrono::seconds(1));
    const Clock::time_point now = Clock::now();
    retention_.Tick(absl::Now(),
                    absl::FromChrono(now - std::exchange(before, now)));
  }
  save();
}

}  // namespace agentvault::ledger
