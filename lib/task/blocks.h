// Evidence as people read it.

#ifndef LIB_TASK_BLOCKS_H_
#define LIB_TASK_BLOCKS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/gateway.pb.h"
#include "lib/task/task_reader.h"

namespace agentvault {

// Its count is the one at the time of signing, and it has no step number.
absl::StatusOr<v1::Block> ReadBlock(LedgerApi& ledger, const Record& evidence);

// With their final counts, once the step has its result.
absl::StatusOr<std::vector<v1::Block>> ReadBlocks(TaskReader& task,
                                                  const StepRecords& step);

// A new block is one that the base's own checks do not cause. Only those need
// an acknowledgement, and count in reports and alerts.
bool IsNewBlock(const v1::Commit& commit);
uint64_t CountNewBlocks(const v1::Task& task);

// "write /etc/cron.d/x", on one harmless line.
std::string DescribeAttempt(const v1::Block& block);

// One row of provenance.log, without its newline.
std::string FormatRow(const v1::Block& block);

}  // namespace agentvault

#endif  // LIB_TASK_BLOCKS_H_
