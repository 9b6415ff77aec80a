#include "services/ledger/log/leases.h"

#include "absl/time/clock.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/crypto/crypto.h"
#include "services/ledger/store/schema.h"

namespace agentvault::ledger {
namespace {

constexpr uint64_t kLeaseMillis = 15'000;

uint64_t NowMillis() { return absl::ToUnixMillis(absl::Now()); }

}  // namespace

absl::Status Leases::CheckNoOtherHolder(const std::string& task_id,
                                        const std::string& holder) const {
  const absl::StatusOr<std::string> lease =
      store_.Get(schema::Leases() + task_id);
  if (absl::IsNotFound(lease.status())) return absl::OkStatus();
  RETURN_IF_ERROR(lease.status());
  const std::string owner =
      lease->substr(0, lease->size() - schema::kNumberWidth);
  const uint64_t expiry = schema::LastNumber(*lease);
  const uint64_t now = NowMillis();
  // An expiry too far ahead means that the clock was set back.
  if (owner == holder || expiry <= now || expiry > now + kLeaseMillis) {
    return absl::OkStatus();
  }
  // A late renewal must not keep another gateway from taking the approval.
  if (v1::TaskEntry task;
      task.ParseFromString(
          store_.Get(schema::Tasks() + task_id).value_or("")) &&
      task.state() == v1::TASK_STATE_AWAITING_APPROVAL) {
    return absl::OkStatus();
  }
  return Precondition(OneLine(owner), " holds the task's lease");
}

absl::StatusOr<v1::AcquireLeaseResponse> Leases::Acquire(
    const v1::AcquireLeaseRequest& request) {
  const std::string& task_id = request.task_id();
  if (!IsUuid(task_id) || request.holder().empty()) {
    return Invalid("a lease request needs a full task id and a holder");
  }
  const std::scoped_lock lock(mutex_);
  RETURN_IF_ERROR(CheckNoOtherHolder(task_id, request.holder()));
  RETURN_IF_ERROR(store_.Write(
      {{schema::Leases() + task_id,
        request.holder() + schema::Number(NowMillis() + kLeaseMillis)}},
      Durability::kBuffered));
  v1::AcquireLeaseResponse response;
  response.set_duration_ms(kLeaseMillis);
  response.set_cancelled(store_.Get(schema::Cancellations() + task_id).ok());
  return response;
}

}  // namespace agentvault::ledger
