#ifndef SERVICES_EXECUTOR_EGRESS_MODEL_RELAY_H_
#define SERVICES_EXECUTOR_EGRESS_MODEL_RELAY_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "agentvault/v1/planner.pb.h"
#include "lib/base/masker.h"
#include "services/executor/egress/response_writer.h"
#include "services/executor/record/step_recorder.h"
#include "services/executor/sandbox/stream.h"

namespace agentvault::executor {

// The planner's RelayCall, which planner.proto documents. Thread-safe.
using RelayCall = std::function<absl::Status(
    const v1::RelayCallRequest&,
    const std::function<void(const v1::RelayCallResponse&)>&,
    const std::stop_token&)>;

// What is behind the model's port in a coding agent's step. It hands each call
// to the planner, which judges and records it. Thread-safe. `masker` must
// outlive it.
class ModelRelay {
 public:
  // `about` names the task and the step.
  ModelRelay(RelayCall relay_call, v1::RelayCallRequest about,
             const Masker& masker)
      : relay_call_(std::move(relay_call)),
        about_(std::move(about)),
        masker_(masker) {}

  // Without "/v1".
  static std::string Url();

  // Returns when the connection has ended.
  void Serve(Stream& stream, const std::stop_token& stop);

  // The requests that were refused since it was last called.
  std::vector<ExecutorBlock> TakeBlocks();
  // Why the budget allows no more calls, or "".
  std::string exhausted() const;

 private:
  static constexpr size_t kMaxBodyBytes = size_t{32} << 20;

  // Each says whether the connection can take another request.
  bool Handle(const ProxyRequest& request, ResponseWriter& response,
              const std::stop_token& stop);
  bool Refuse(const ProxyRequest& request, ResponseWriter& response,
              absl::string_view why);

  absl::Status Pass(const v1::RelayCallRequest& call, ResponseWriter& response,
                    const std::stop_token& stop);

  const RelayCall relay_call_;
  const v1::RelayCallRequest about_;
  const Masker& masker_;
  std::atomic<int64_t> body_budget_ = 4 * kMaxBodyBytes;

  mutable std::mutex mutex_;  // Guards what follows.
  std::vector<ExecutorBlock> blocks_;
  std::string exhausted_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_EGRESS_MODEL_RELAY_H_
