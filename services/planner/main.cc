// The planner service: gRPC in front of Planner.

#include "agentvault/v1/planner.grpc.pb.h"
#include "lib/base/log.h"
#include "lib/rpc/guard.h"
#include "lib/rpc/remote_ledger.h"
#include "lib/rpc/server.h"
#include "services/planner/planner.h"

namespace agentvault::planner {
namespace {

class PlannerService : public v1::Planner::Service {
 public:
  PlannerService(Planner& planner, RemoteLedger& ledger)
      : planner_(planner), guard_("Planner", ledger.AsAuthenticator()) {}

  grpc::Status NextMove(grpc::ServerContext* context,
                        const v1::NextMoveRequest* request,
                        v1::NextMoveResponse* response) override {
    return guard_.Serve(*context, "NextMove", *response,
                        [&](const v1::Caller&) {
                          return planner_.NextMove(
                              *request, [&] { return context->IsCancelled(); });
                        });
  }

 private:
  Planner& planner_;
  Guard guard_;
};

absl::Status Run(const Settings& settings) {
  ASSIGN_OR_RETURN(const KeyFile key,
                   KeyFile::Open(settings.KeyFile("planner")));
  const auto ledger = RemoteLedger::Connect(settings.ledger.grpc,
                                            PassesFor(v1::ROLE_LEDGER, key));
  ChatClient chat(settings.llm);
  LogInfo(chat.configured() ? "using a model" : "mock mode: no model is used",
          {{"url", settings.llm.url}, {"model", settings.llm.model}});
  Planner planner(*ledger, key, chat);
  PlannerService service(planner, *ledger);
  return ServeUntilStopped(service, settings.planner, {});
}

}  // namespace
}  // namespace agentvault::planner

int main(int argc, char** argv) {
  return agentvault::ServiceMain("planner", argc, argv,
                                 agentvault::planner::Run);
}
