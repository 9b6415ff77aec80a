#include "services/executor/egress/journal.h"

#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "lib/base/log.h"
#include "lib/base/proto_json.h"
#include "lib/metrics/metrics.h"
#include "lib/record/commit.h"

namespace agentvault::executor {
namespace {

constexpr size_t kMaxExchangesBytes = size_t{8} << 20;
constexpr int kMaxRecordedRequests = 5000;
constexpr size_t kKeptBodyBytes = size_t{64} << 10;
constexpr Metric kRequests = {"egress_requests_total",
                              "Requests to the egress proxy, by verdict."};

}  // namespace

absl::Status Journal::CheckCapacity() const {
  const std::scoped_lock lock(mutex_);
  if (exchanges_.size() < kMaxExchangesBytes &&
      recorded_requests_ < kMaxRecordedRequests) {
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError(
      "the step reached its limit on requests: 8 MiB of request log, or 5,000 "
      "requests with a body or a credential");
}

absl::Status Journal::RecordBeforeSending(const ProxyRequest& request,
                                          const v1::Exchange& exchange) {
  ++recorded_requests_;
  Draft draft(task_id_, {intent_});
  v1::EgressRequest& record = *draft.commit().mutable_egress_request();
  *record.mutable_exchange() = draft.AddBlob(ToStoredJson(exchange));
  *record.mutable_message() = draft.AddBlob(absl::StrCat(
      request.HeaderLines(), "\n", request.body.substr(0, kKeptBodyBytes)));
  return ledger_.Append(std::move(draft).Sign(key_.Current())).status();
}

void Journal::Add(const v1::Exchange& exchange) {
  Count(kRequests, {{"verdict", NameOf(exchange.verdict())}});
  const std::string line = masker_.Mask(ToStoredJson(exchange));
  const std::scoped_lock lock(mutex_);
  absl::StrAppend(&exchanges_, line, "\n");
}

void Journal::NoteFailure(const absl::Status& why) const {
  LogWarning("an allowed request failed",
             {{"task_id", task_id_}, {"reason", why.message()}});
}

void Journal::AddBlock(ExecutorBlock block) {
  const std::scoped_lock lock(mutex_);
  blocks_.push_back(std::move(block));
}

std::vector<ExecutorBlock> Journal::TakeBlocks() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(blocks_, {});
}

std::string Journal::TakeExchanges() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(exchanges_, {});
}

}  // namespace agentvault::executor
