#include "tests/support/acknowledgements.h"

#include <mutex>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "lib/audit/verifier.h"
#include "lib/base/status.h"
#include "lib/crypto/crypto.h"
#include "lib/record/commit.h"
#include "lib/record/fault.h"
#include "lib/record/ledger_api.h"
#include "lib/tlog/signed_note.h"

namespace agentvault::testing {

void Acknowledgements::Add(const v1::AppendRequest& request,
                           const v1::AppendResponse& response) {
  const std::scoped_lock lock(mutex_);
  ids_.emplace(response.position(), HashId({request.commit().data()}));
  notes_.insert(response.checkpoint().note());
}

absl::Status Acknowledgements::CheckKeptBy(LogReader& log) const {
  const std::scoped_lock lock(mutex_);
  VerifyOptions options;
  for (const std::string& note : notes_) {
    ASSIGN_OR_RETURN(options.kept.emplace_back(), CheckpointNote::Parse(note));
  }
  auto unseen = ids_;
  options.on_record = [&unseen](const Record& record, const v1::SignedCommit&) {
    unseen.erase({record.position, record.id});
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const v1::Verdict verdict, Verify(log, options));
  if (!verdict.ok()) return absl::DataLossError(DescribeFault(verdict.fault()));
  if (unseen.empty()) return absl::OkStatus();
  return absl::DataLossError(
      absl::StrCat("the commit acknowledged at position ",
                   unseen.begin()->first, " is lost"));
}

}  // namespace agentvault::testing
