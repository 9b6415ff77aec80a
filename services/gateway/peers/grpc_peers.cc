#include <fcntl.h>
#include <unistd.h>

#include <mutex>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "agentvault/v1/executor.grpc.pb.h"
#include "agentvault/v1/planner.grpc.pb.h"
#include "lib/base/unique_fd.h"
#include "lib/metrics/metrics.h"
#include "lib/rpc/client.h"
#include "lib/rpc/replicas.h"
#include "services/gateway/peers/peers.h"
#include "services/gateway/peers/placement.h"

namespace agentvault::gateway {
namespace {

using Stream =
    grpc::ClientReaderWriter<v1::RunStepRequest, v1::RunStepResponse>;

constexpr Metric kReplicas = {"replicas",
                              "Addresses that a service has in DNS."};

// Past the longest timeout that a policy can set. Keep-alives notice a lost
// executor far sooner.
constexpr std::chrono::hours kStepDeadline{25};
// A move may take a second call, with a larger cap. The planner itself gives up
// on a reply that falls silent.
constexpr std::chrono::hours kMoveDeadline = 2 * kLongestModelCall;

// The writing half of a stream, which two threads share.
class Sender {
 public:
  explicit Sender(Stream& stream) : stream_(stream) {}

  bool Send(const v1::RunStepRequest& request) {
    const std::scoped_lock lock(mutex_);
    return !closed_ && stream_.Write(request);
  }

  absl::Status SendPack(const Path& path) {
    const UniqueFd pack(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    v1::RunStepRequest request;
    std::string& piece = *request.mutable_source();
    do {
      piece.resize(size_t{256} << 10);
      const ssize_t size = read(pack.get(), piece.data(), piece.size());
      if (size < 0) {
        return Precondition("the gateway no longer has the task's repository");
      }
      piece.resize(size);
    } while (Send(request) && !piece.empty());
    return absl::OkStatus();
  }

  void Close() {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(closed_, true)) stream_.WritesDone();
  }

 private:
  Stream& stream_;
  std::mutex mutex_;
  bool closed_ = false;
};

absl::Status RunStepAt(const Peer& executor, const StepCall& call) {
  const auto context = executor.NewContext(kStepDeadline);
  const std::stop_callback hang_up(call.stop, [&] { context->TryCancel(); });
  v1::Executor::Stub stub(executor.channel());
  const std::unique_ptr<Stream> stream = stub.RunStep(context.get());
  Sender sender(*stream);
  v1::RunStepRequest request;
  if (call.intent.empty()) {
    request.mutable_prepare()->set_task_id(call.task_id);
  } else {
    request.mutable_run()->set_task_id(call.task_id);
    request.mutable_run()->set_intent(call.intent);
  }
  sender.Send(request);
  request.mutable_cancel();
  const std::stop_callback cancel(call.cancel, [&] { sender.Send(request); });

  absl::Status status;
  for (v1::RunStepResponse response; stream->Read(&response);) {
    if (response.has_need_source()) status = sender.SendPack(call.pack);
    if (response.has_finished() || !status.ok()) sender.Close();
  }
  sender.Close();
  status.Update(executor.ToStatus(*context, stream->Finish()));
  return status;
}

}  // namespace

// A call that prepares a task. Destroying it hangs up.
class HeadStart {
 public:
  HeadStart(Replicas& executors, StepCall call)
      : thread_([this, &executors,
                 call = std::move(call)](const std::stop_token& stop) {
          Run(executors, call, stop);
        }) {}

  // The executor that took the call, or null if it failed.
  std::shared_ptr<const Peer> Wait() {
    if (thread_.joinable()) thread_.join();
    return executor_;
  }

  void HangUp() {
    thread_.request_stop();
    Wait();
  }

 private:
  void Run(Replicas& executors, const StepCall& call,
           const std::stop_token& stop) {
    std::stop_source end;
    const auto hang_up = [&end] { end.request_stop(); };
    const std::stop_callback on_destruction(stop, hang_up);
    const std::stop_callback on_cancel(call.cancel, hang_up);
    const std::stop_callback on_stop(call.stop, hang_up);
    Placement placement;
    if (Place(executors, call.task_id, placement).ok() &&
        RunStepAt(*placement.executor,
                  {call.task_id, "", call.pack, {}, end.get_token()})
            .ok()) {
      executor_ = placement.executor;
    }
  }

  std::shared_ptr<const Peer> executor_;
  std::jthread thread_;
};

namespace {

class GrpcPeers : public Peers {
 public:
  GrpcPeers(const Settings& settings, const KeyFile& key)
      : planners_("planner", settings.planner.grpc,
                  PassesFor(v1::ROLE_PLANNER, key), settings.TlsOf("gateway")),
        executors_("executor", settings.executor.grpc,
                   PassesFor(v1::ROLE_EXECUTOR, key),
                   settings.TlsOf("gateway")),
        tls_(settings.TlsOf("gateway")) {}

  absl::Status NextMove(const v1::NextMoveRequest& request,
                        const std::stop_token& stop) override {
    return planners_
        .Call(&v1::Planner::Stub::NextMove, request, kMoveDeadline, stop)
        .status();
  }

  absl::Status AuditProposal(const v1::AuditProposalRequest& request,
                             const std::stop_token& stop) override {
    return planners_
        .Call(&v1::Planner::Stub::AuditProposal, request, kMoveDeadline, stop)
        .status();
  }

  absl::Status CheckTask(const v1::CheckTaskRequest& task) override {
    return executors_
        .Call(&v1::Executor::Stub::CheckTask, task, std::chrono::seconds(2))
        .status();
  }

  absl::Status CheckAgent(const v1::CheckAgentRequest& agent) override {
    return planners_
        .Call(&v1::Planner::Stub::CheckAgent, agent, std::chrono::seconds(2))
        .status();
  }

  absl::Status AcceptPin(const v1::AcceptPinRequest& pin,
                         const std::string& authorization) override {
    ASSIGN_OR_RETURN(const auto next, executors_.Next());
    std::string token(absl::StripAsciiWhitespace(
        authorization.substr(authorization.find(' ') + 1)));
    const Peer executor(
        "executor", next->address(), [&token] { return token; }, tls_);
    v1::Executor::Stub stub(executor.channel());
    return executor.Call(stub, &v1::Executor::Stub::AcceptPin, pin).status();
  }

  void Prepare(const StepCall& call, Placement& placement) override {
    if (placement.executor || placement.head_start) return;
    placement.head_start = std::make_shared<HeadStart>(executors_, call);
  }

  absl::Status RunStep(const StepCall& call, Placement& placement) override {
    if (const auto head_start = std::exchange(placement.head_start, nullptr)) {
      placement.executor = head_start->Wait();
    }
    RETURN_IF_ERROR(Place(executors_, call.task_id, placement));
    absl::Status status = RunStepAt(*placement.executor, call);
    if (!IsTransient(status)) {
      placement.failing_since.reset();
    } else if (!placement.failing_since) {
      placement.failing_since = Clock::now();
    }
    return status;
  }

  void ReleaseTask(const std::string& task_id,
                   const Placement& placement) override {
    if (placement.head_start) placement.head_start->HangUp();
    v1::ReleaseTaskRequest request;
    request.set_task_id(task_id);
    // A task that was taken over may have files at any of them.
    for (const auto& executor : placement.executor
                                    ? Replicas::List{placement.executor}
                                    : executors_.All()) {
      v1::Executor::Stub stub(executor->channel());
      executor
          ->Call(stub, &v1::Executor::Stub::ReleaseTask, request,
                 std::chrono::seconds(2))
          .IgnoreError();
    }
  }

  void ReportMetrics() override {
    SetGauge(kReplicas, static_cast<double>(planners_.All().size()),
             {{"service", "planner"}});
    SetGauge(kReplicas, static_cast<double>(executors_.All().size()),
             {{"service", "executor"}});
  }

 private:
  Replicas planners_;
  Replicas executors_;
  const TlsFiles tls_;
};

}  // namespace

std::unique_ptr<Peers> Peers::Connect(const Settings& settings,
                                      const KeyFile& key) {
  return std::make_unique<GrpcPeers>(settings, key);
}

}  // namespace agentvault::gateway
