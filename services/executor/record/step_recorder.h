#ifndef SERVICES_EXECUTOR_RECORD_STEP_RECORDER_H_
#define SERVICES_EXECUTOR_RECORD_STEP_RECORDER_H_

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/base/time.h"
#include "lib/crypto/key_file.h"
#include "lib/record/commit.h"
#include "services/executor/policy/policy.h"
#include "services/executor/record/base_blocks.h"
#include "services/executor/record/spool.h"
#include "services/executor/sandbox/session.h"

namespace agentvault::executor {

// A refusal by the policy or the proxy, and not by the warden.
struct ExecutorBlock {
  v1::BlockClass block_class;
  std::string action;
  std::string target;
  std::string detail;
  std::string remedy = {};
};

// What a result has besides the warden's report.
struct StepProducts {
  std::string exchanges;
  std::string patch;
  // If the patch holds a secret: where it is instead.
  std::string held_patch;
  // For a job that did its work: its result, and that result's report.
  std::optional<v1::JobResult> job;
  std::string report;
  // For a job that did not: why, if its output does not say.
  std::string error;
  // For a coding agent or an observed step: how many are recorded.
  uint64_t programs = 0;
};

// Records one started step's evidence, and then its result. One thread at a
// time.
class StepRecorder {
 public:
  // The first three must outlive it.
  StepRecorder(Spool& spool, const KeyFile& key, const Policy& policy,
               std::string task_id, std::string intent,
               BaseBlocks base_blocks = {})
      : spool_(spool),
        key_(key),
        policy_(policy),
        task_id_(std::move(task_id)),
        intent_(std::move(intent)),
        base_blocks_(std::move(base_blocks)) {}

  void Add(const warden::Attempt& attempt);
  // Merges repeats and caps their number, as the warden does for its own
  // blocks.
  void AddFromProxy(const std::vector<ExecutorBlock>& blocks);

  void AddFromPolicy(const ExecutorBlock& block) {
    Sign(block, v1::BLOCK_SOURCE_POLICY);
  }
  // Records the attempts so far. A name lookup is held back for a moment, since
  // a connection to that name would say more and take its place.
  void RecordSettled();

  // Each ends the step, and returns the id of its result. `if_killed` is the
  // outcome of a step that was killed on the executor's order.
  absl::StatusOr<std::string> Finish(Transcript transcript,
                                     StepProducts products,
                                     v1::Outcome if_killed);
  absl::StatusOr<std::string> Refuse(const ExecutorBlock& block);

 private:
  struct Entry {
    warden::Attempt attempt;
    Clock::time_point due;
    bool handled = false;
  };

  struct Signed {
    std::string commit;
    // The warden counts its own attempts, under this index.
    std::optional<uint32_t> index;
    uint64_t count = 1;
  };

  void SignDue(Clock::time_point now, const warden::Finished& finished);
  void Sign(const warden::Attempt& attempt, v1::BlockSource source,
            uint64_t count, const std::string& remedy);
  void Sign(const ExecutorBlock& block, v1::BlockSource source);
  v1::BlobRef AddMasked(Draft& draft, const std::string& text) const;
  absl::StatusOr<std::string> SignResult(Draft draft,
                                         const warden::Finished& finished);

  Spool& spool_;
  const KeyFile& key_;
  const Policy& policy_;
  const std::string task_id_;
  const std::string intent_;
  const BaseBlocks base_blocks_;
  std::vector<Entry> entries_;
  std::vector<Signed> signed_;
  // By class, and then by target and detail: the places in `signed_`.
  std::map<v1::BlockClass,
           std::map<std::pair<std::string, std::string>, size_t>>
      from_proxy_;
  std::map<std::string, uint64_t> dropped_from_proxy_;
  // The first failure to record anything.
  absl::Status status_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_RECORD_STEP_RECORDER_H_
