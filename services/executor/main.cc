// The executor service: gRPC in front of Executor.

#include <atomic>
#include <thread>
#include <utility>

#include "agentvault/v1/executor.grpc.pb.h"
#include "agentvault/v1/planner.grpc.pb.h"
#include "lib/base/log.h"
#include "lib/rpc/remote_ledger.h"
#include "lib/rpc/replicas.h"
#include "lib/server/guard.h"
#include "lib/server/server.h"
#include "services/executor/executor.h"
#include "services/executor/planner_link.h"

namespace agentvault::executor {
namespace {

using Stream =
    grpc::ServerReaderWriter<v1::RunStepResponse, v1::RunStepRequest>;

class StreamPeer : public StepPeer {
 public:
  StreamPeer(grpc::ServerContext& context, Stream& stream)
      : context_(context), stream_(stream) {}

  absl::StatusOr<std::string> ReadSource() override {
    if (!std::exchange(asked_for_source_, true)) {
      v1::RunStepResponse response;
      response.mutable_need_source();
      stream_.Write(response);
    }
    v1::RunStepRequest request;
    if (!stream_.Read(&request) || !request.has_source()) {
      return Unavailable("the gateway stopped sending the repository");
    }
    asked_for_source_ = !request.source().empty();
    return request.source();
  }

  void Started(const std::string& commit) override {
    v1::RunStepResponse response;
    response.set_started(commit);
    stream_.Write(response);
    // It ends when the caller closes its side, as it does on `finished`.
    listener_ = std::jthread([this] {
      for (v1::RunStepRequest request; stream_.Read(&request);) {
        if (request.has_cancel()) cancelled_ = true;
      }
    });
  }

  State state() const override {
    if (cancelled_) return State::kCancelled;
    return context_.IsCancelled() ? State::kDisconnected : State::kWaiting;
  }

  void Finish(const absl::StatusOr<std::string>& result) {
    if (result.ok()) {
      v1::RunStepResponse response;
      response.set_finished(*result);
      stream_.Write(response);
    } else if (listener_.joinable()) {
      context_.TryCancel();
    }
  }

 private:
  grpc::ServerContext& context_;
  Stream& stream_;
  bool asked_for_source_ = false;
  std::atomic<bool> cancelled_ = false;
  std::jthread listener_;
};

class ExecutorService : public v1::Executor::Service {
 public:
  ExecutorService(Executor& executor, RemoteLedger& ledger)
      : executor_(executor), guard_("Executor", ledger.AsAuthenticator()) {}

  grpc::Status RunStep(grpc::ServerContext* context, Stream* stream) override {
    return guard_.Serve(*context, "RunStep", [&](const v1::Caller&) {
      v1::RunStepRequest first;
      if (!stream->Read(&first) || (!first.has_run() && !first.has_prepare())) {
        return Invalid("the first message must be `run` or `prepare`");
      }
      StreamPeer peer(*context, *stream);
      if (first.has_prepare()) {
        return executor_.Prepare(first.prepare().task_id(), peer);
      }
      const absl::StatusOr<std::string> result =
          executor_.RunStep(first.run(), peer);
      if (!result.ok()) {
        LogWarning("a step ended without a result",
                   {{"task_id", first.run().task_id()},
                    {"reason", result.status().message()}});
      }
      peer.Finish(result);
      return result.status();
    });
  }

  grpc::Status CheckTask(grpc::ServerContext* context,
                         const v1::CheckTaskRequest* request,
                         v1::CheckTaskResponse* /*response*/) override {
    return guard_.Serve(*context, "CheckTask", [&](const v1::Caller&) {
      return executor_.CheckTask(*request);
    });
  }

  grpc::Status GetRoom(grpc::ServerContext* context,
                       const v1::GetRoomRequest* request,
                       v1::Room* response) override {
    return guard_.Serve(*context, "GetRoom", *response, [&](const v1::Caller&) {
      return executor_.GetRoom(request->task_id());
    });
  }

  grpc::Status ReleaseTask(grpc::ServerContext* context,
                           const v1::ReleaseTaskRequest* request,
                           v1::ReleaseTaskResponse* /*response*/) override {
    return guard_.Serve(*context, "ReleaseTask", [&](const v1::Caller&) {
      executor_.ReleaseTask(request->task_id());
      return absl::OkStatus();
    });
  }

  grpc::Status GetStatus(grpc::ServerContext* context,
                         const v1::GetStatusRequest* /*request*/,
                         v1::ExecutorStatus* response) override {
    return guard_.Serve(
        *context, "GetStatus", *response,
        [&](const v1::Caller&) { return executor_.GetStatus(); });
  }

  grpc::Status AcceptPin(grpc::ServerContext* context,
                         const v1::AcceptPinRequest* request,
                         v1::AcceptPinResponse* response) override {
    return guard_.Serve(*context, "AcceptPin", *response,
                        [&](const v1::Caller& caller) {
                          return executor_.AcceptPin(*request, caller.name());
                        });
  }

 private:
  Executor& executor_;
  Guard guard_;
};

absl::Status CheckFiles(const Settings& settings) {
  return Policy::Load(settings.PolicyFile()).status();
}

absl::Status Run(const Settings& settings) {
  ASSIGN_OR_RETURN(Policy policy, Policy::Load(settings.PolicyFile()));
  MaskInLogs(policy.secrets().masker());
  ASSIGN_OR_RETURN(CertificateAuthority authority,
                   CertificateAuthority::Make());
  ASSIGN_OR_RETURN(const KeyFile key,
                   KeyFile::Open(settings.KeyFile("executor")));
  const auto ledger = RemoteLedger::Connect(settings.ledger.grpc,
                                            PassesFor(v1::ROLE_LEDGER, key),
                                            settings.TlsOf("executor"));
  ASSIGN_OR_RETURN(auto backend, ChooseBackend(settings));
  ASSIGN_OR_RETURN(auto spool,
                   Spool::Open(settings.home / "executor/spool", *ledger));
  LogInfo("read the policy", {{"hash", policy.hash()}});

  Replicas planners("planner", settings.planner.grpc,
                    PassesFor(v1::ROLE_PLANNER, key),
                    settings.TlsOf("executor"));
  const auto relay_chat = [&](const v1::RelayChatRequest& request,
                              const std::stop_token& stop) {
    return planners.Call(&v1::Planner::Stub::RelayChat, request,
                         kLongestModelCall, stop);
  };
  ExecutorContext shared{settings,
                         *ledger,
                         key,
                         std::move(policy),
                         std::move(authority),
                         relay_chat,
                         [&] { return ConnectRelay(planners); },
                         std::move(backend),
                         std::move(spool)};
  Executor executor(shared);
  ExecutorService service(executor, *ledger);
  return ServeUntilStopped("executor", service, settings,
                           {.drain = [&] { return executor.Drain(); },
                            .on_stop = [&] { executor.Stop(); },
                            .readiness = [&] { return executor.Problem(); },
                            .on_scrape = [&] { executor.ReportMetrics(); }});
}

}  // namespace
}  // namespace agentvault::executor

int main(int argc, char** argv) {
  return agentvault::ServiceMain("executor", argc, argv,
                                 agentvault::executor::Run,
                                 agentvault::executor::CheckFiles);
}
