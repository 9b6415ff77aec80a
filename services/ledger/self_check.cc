#include "services/ledger/self_check.h"

#include <utility>

#include "lib/base/status.h"
#include "lib/record/fault.h"
#include "services/ledger/metrics.h"

namespace agentvault::ledger {

absl::Status SelfCheck::Run(Clock::time_point now,
                            const std::stop_token& stop) {
  absl::Status checked = Check(now, stop);
  ReportSelfCheck(checked.ok());
  return checked;
}

absl::Status SelfCheck::Verify(VerifyOptions options,
                               const std::stop_token& stop) {
  options.accepts_loss = AcceptAnyLoss;
  options.on_progress = [&stop](uint64_t, uint64_t) {
    return stop.stop_requested() ? absl::CancelledError() : absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const v1::Verdict verdict, ledger_.Verify(options));
  return verdict.ok() ? absl::OkStatus()
                      : absl::DataLossError(DescribeFault(verdict.fault()));
}

absl::Status SelfCheck::Check(Clock::time_point now,
                              const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const v1::SignedCheckpoint note,
                   ledger_.reader().GetCheckpoint());
  ASSIGN_OR_RETURN(CheckpointNote latest, CheckpointNote::Parse(note.note()));
  if (checked_ && checked_->checkpoint.size < latest.checkpoint.size) {
    RETURN_IF_ERROR(Verify({.since = checked_}, stop));
  }
  checked_ = std::move(latest);
  if (!next_scrub_ || now >= *next_scrub_) {
    RETURN_IF_ERROR(Verify({.quick = true}, stop));
    RETURN_IF_ERROR(ledger_.store().Scrub());
    // Opening the ledger has just checked the file.
    if (next_scrub_) ledger_.provenance_log().ForceFullCheck();
    next_scrub_ = now + std::chrono::hours(24);
  }
  return absl::IsDataLoss(ledger_.health()) ? ledger_.health()
                                            : absl::OkStatus();
}

}  // namespace agentvault::ledger
