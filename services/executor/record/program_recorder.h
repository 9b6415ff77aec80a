#ifndef SERVICES_EXECUTOR_RECORD_PROGRAM_RECORDER_H_
#define SERVICES_EXECUTOR_RECORD_PROGRAM_RECORDER_H_

#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "lib/base/masker.h"
#include "lib/crypto/key_file.h"
#include "services/executor/record/spool.h"
#include "services/executor/warden/warden.pb.h"

namespace agentvault::executor {

// Signs the programs of a step, once a second. It has its own
// thread, so that a slow ledger does not hold up the step's calls. The first
// three arguments must outlive it.
class ProgramRecorder {
 public:
  ProgramRecorder(Spool& spool, const KeyFile& key, const Masker& masker,
                  std::string task_id, std::string intent);

  void Add(const warden::Program& started);
  uint64_t bytes() const { return bytes_; }

  // Signs the rest, and returns how many there were in all.
  absl::StatusOr<uint64_t> Finish();

 private:
  struct Batch {
    std::string lines;
    uint64_t count = 0;
  };

  void Flush();

  Spool& spool_;
  const KeyFile& key_;
  const Masker& masker_;
  const std::string task_id_;
  const std::string intent_;
  uint64_t bytes_ = 0;

  std::mutex mutex_;
  std::deque<Batch> unsigned_;  // Guarded by `mutex_`.

  // Only Flush uses these two.
  uint64_t signed_ = 0;
  absl::Status status_;
  std::jthread signer_;  // Last, so that it ends first.
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_RECORD_PROGRAM_RECORDER_H_
