#ifndef SERVICES_EXECUTOR_RECORD_STEP_RECORDER_H_
#define SERVICES_EXECUTOR_RECORD_STEP_RECORDER_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/base/time.h"
#include "lib/provenance/commit.h"
#include "lib/provenance/key_file.h"
#include "services/executor/record/spool.h"
#include "services/executor/sandbox/session.h"

namespace agentvault::executor {

// A block that stops a step before it runs.
struct PolicyBlock {
  v1::BlockClass block_class;
  std::string action;
  std::string target;
  std::string detail;
};

// Signs one started step's evidence, and then its result. One thread at a time.
class StepRecorder {
 public:
  StepRecorder(Spool& spool, const KeyFile& key, std::string task_id,
               std::string intent)
      : spool_(spool),
        key_(key),
        task_id_(std::move(task_id)),
        intent_(std::move(intent)) {}

  void Add(const warden::Attempt& attempt);

  // Signs the attempts so far. A name lookup is held back for a moment, since a
  // connection to that name would say more and take its place.
  void SignSettled();

  // Each ends the step, and returns the id of its result. `if_killed` is the
  // outcome of a step that was killed on the executor's order.
  absl::StatusOr<std::string> Finish(Transcript transcript,
                                     v1::Outcome if_killed);
  absl::StatusOr<std::string> Refuse(const PolicyBlock& block);

 private:
  struct Entry {
    warden::Attempt attempt;
    Clock::time_point due;
    bool handled = false;
  };

  void SignDue(Clock::time_point now, const warden::Finished& finished);
  void Sign(const warden::Attempt& attempt, v1::BlockSource source,
            uint64_t count);
  absl::StatusOr<std::string> SignResult(Draft draft,
                                         const warden::Finished& finished);

  Spool& spool_;
  const KeyFile& key_;
  const std::string task_id_;
  const std::string intent_;
  std::vector<Entry> entries_;
  // Commit ids, with the warden's index for each attempt.
  std::vector<std::pair<std::string, uint32_t>> signed_;
  // The first failure to record anything.
  absl::Status status_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_RECORD_STEP_RECORDER_H_
