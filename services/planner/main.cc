// The planner service: gRPC in front of Planner.

#include "agentvault/v1/planner.grpc.pb.h"
#include "lib/base/log.h"
#include "lib/rpc/remote_ledger.h"
#include "lib/server/guard.h"
#include "lib/server/server.h"
#include "services/planner/planner.h"

namespace agentvault::planner {
namespace {

class PlannerService : public v1::Planner::Service {
 public:
  PlannerService(RemoteLedger& ledger, const KeyFile& key, ModelClient& client)
      : planner_(ledger, key, client),
        guard_("Planner", ledger.AsAuthenticator()) {}

  grpc::Status NextMove(grpc::ServerContext* context,
                        const v1::NextMoveRequest* request,
                        v1::NextMoveResponse* response) override {
    return guard_.Serve(*context, "NextMove", *response,
                        [&](const v1::Caller&) {
                          return planner_.NextMove(
                              *request, [&] { return context->IsCancelled(); });
                        });
  }

  grpc::Status AuditProposal(grpc::ServerContext* context,
                             const v1::AuditProposalRequest* request,
                             v1::AuditProposalResponse* response) override {
    return guard_.Serve(*context, "AuditProposal", *response,
                        [&](const v1::Caller&) {
                          return planner_.AuditProposal(
                              *request, [&] { return context->IsCancelled(); });
                        });
  }

  grpc::Status RelayChat(grpc::ServerContext* context,
                         const v1::RelayChatRequest* request,
                         v1::RelayChatResponse* response) override {
    return guard_.Serve(*context, "RelayChat", *response,
                        [&](const v1::Caller&) {
                          return planner_.RelayChat(
                              *request, [&] { return context->IsCancelled(); });
                        });
  }

  grpc::Status RelayCall(
      grpc::ServerContext* context, const v1::RelayCallRequest* request,
      grpc::ServerWriter<v1::RelayCallResponse>* writer) override {
    return guard_.Serve(*context, "RelayCall", [&](const v1::Caller&) {
      return planner_.RelayCall(
          *request,
          [&](const v1::RelayCallResponse& piece) { writer->Write(piece); },
          [&] { return context->IsCancelled(); });
    });
  }

  grpc::Status CheckAgent(grpc::ServerContext* context,
                          const v1::CheckAgentRequest* request,
                          v1::CheckAgentResponse* /*response*/) override {
    return guard_.Serve(*context, "CheckAgent", [&](const v1::Caller&) {
      return planner_.CheckAgent(*request);
    });
  }

 private:
  Planner planner_;
  Guard guard_;
};

absl::Status Run(const Settings& settings) {
  MaskInLogs(Masker({settings.llm.key}));
  ASSIGN_OR_RETURN(const KeyFile key,
                   KeyFile::Open(settings.KeyFile("planner")));
  const auto ledger = RemoteLedger::Connect(settings.ledger.grpc,
                                            PassesFor(v1::ROLE_LEDGER, key),
                                            settings.TlsOf("planner"));
  ModelClient client(settings.llm);
  LogInfo(client.configured() ? "using a model" : "mock mode: no model is used",
          {{"url", settings.llm.url},
           {"api", NameOf(ToRecorded(settings.llm.api))},
           {"model", settings.llm.model}});
  PlannerService service(*ledger, key, client);
  return ServeUntilStopped("planner", service, settings, {});
}

}  // namespace
}  // namespace agentvault::planner

int main(int argc, char** argv) {
  return agentvault::ServiceMain("planner", argc, argv,
                                 agentvault::planner::Run);
}
