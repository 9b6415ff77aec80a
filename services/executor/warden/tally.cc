#include "services/executor/warden/tally.h"

#include "services/executor/warden/channel.h"

namespace agentvault::warden {

bool Tally::Has(const Refusal& refusal) const {
  return indexes_.contains(
      {refusal.block_class, refusal.action, refusal.target});
}

void Tally::Add(const Refusal& refusal, const std::string& call,
                const std::string& process, uint64_t count) {
  const Key key = {refusal.block_class, refusal.action, refusal.target};
  if (const auto known = indexes_.find(key); known != indexes_.end()) {
    totals_.set_counts(known->second, totals_.counts(known->second) + count);
    return;
  }
  uint32_t& rows = rows_by_class_[refusal.block_class];
  if (rows == rows_per_class_) {
    (*totals_.mutable_dropped())[refusal.block_class] += count;
    return;
  }
  ++rows;
  Report report;
  Attempt& attempt = *report.mutable_attempt();
  attempt.set_index(indexes_[key] = totals_.counts_size());
  attempt.set_class_(refusal.block_class);
  attempt.set_action(refusal.action);
  attempt.set_call(call);
  attempt.set_target(refusal.target);
  attempt.set_process(process);
  attempt.set_detail(refusal.detail);
  attempt.set_host(refusal.host);
  totals_.add_counts(count);
  Channel::Send(report);
}

}  // namespace agentvault::warden
