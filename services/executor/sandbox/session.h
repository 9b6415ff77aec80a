#ifndef SERVICES_EXECUTOR_SANDBOX_SESSION_H_
#define SERVICES_EXECUTOR_SANDBOX_SESSION_H_

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "lib/base/time.h"
#include "services/executor/sandbox/backend.h"
#include "services/executor/sandbox/relay.h"
#include "services/executor/warden/frames.h"
#include "services/executor/warden/warden.pb.h"

namespace agentvault::executor {

struct Transcript {
  // The heads of the two streams.
  std::string output;
  std::string errors;
  // An error means that the warden was lost.
  absl::StatusOr<warden::Finished> finished;
};

struct RunHooks {
  std::function<void(const warden::Attempt&)> on_attempt = {};
  // Called many times a second. Returning true kills the step.
  std::function<bool()> on_tick = {};
  // Serves one connection to the proxy's port, on a thread of its own. If it is
  // not set, there is no such port.
  Relay::Handler on_connection = {};
  // These two are for a run that has `agent`. The second is for the model's
  // port.
  std::function<void(const warden::Program&)> on_program = {};
  Relay::Handler on_model_connection = {};
};

// The executor's end of the connection to one warden, which runs one step, and
// perhaps a command that prepares it. One thread at a time. Destroying it
// removes the sandbox.
class Session {
 public:
  // Returns once the warden is ready.
  static absl::StatusOr<std::unique_ptr<Session>> Start(
      Backend& backend, const SandboxSpec& spec, const std::string& workspace);

  const warden::Ready& ready() const { return ready_; }

  // False if the sandbox was ended while it waited.
  bool IsAlive() const;

  // Appends to a file that the step can read.
  absl::Status SendFile(const std::string& path, absl::string_view data);

  Transcript Run(const warden::Run& run, const RunHooks& hooks);

 private:
  Session(std::unique_ptr<Sandbox> sandbox, uint64_t max_head_bytes);

  absl::Status Send(const warden::Order& order);
  // Any thread may call this one.
  bool Write(const warden::Order& order);
  // Nothing if no report comes within `wait`.
  absl::StatusOr<std::optional<warden::Report>> Receive(Millis wait);
  absl::StatusOr<warden::Finished> Follow(const warden::Run& run,
                                          const RunHooks& hooks, Relay& relay,
                                          Transcript& transcript);
  absl::Status Lost();

  const std::unique_ptr<Sandbox> sandbox_;
  const uint64_t max_head_bytes_;
  warden::FrameReader frames_;

  std::mutex send_mutex_;
  warden::Ready ready_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_SANDBOX_SESSION_H_
